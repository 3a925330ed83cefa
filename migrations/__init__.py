"""Alembic revisions of the database's schema. The server applies them when it starts."""
