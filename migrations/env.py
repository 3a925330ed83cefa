"""Runs revisions inside the locked transaction that `oddsmith.storage.migrating` has opened."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True, render_as_batch=True)
context.run_migrations()
