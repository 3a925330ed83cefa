"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Moment = sa.DateTime(timezone=True)


def upgrade() -> None:
    _create_registry()
    _create_reports()
    _create_tables_and_jobs()
    _create_replies_and_keys()


def _create_listed(name: str, *columns: sa.schema.SchemaItem) -> None:
    serial = sa.Column("serial", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)
    op.create_table(name, serial, sa.Column("created_at", Moment, nullable=False), *columns, sqlite_autoincrement=True)


def _texts(*names: str, nullable: bool = False) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=nullable) for name in names]


def _create_registry() -> None:
    changes = op.create_table("changes", sa.Column("counter", sa.BigInteger, nullable=False))
    op.bulk_insert(changes, [{"counter": 0}])
    op.create_table(
        "names",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("last_version", sa.Integer, nullable=False),
    )
    _create_listed(
        "models",
        *_texts("name"),
        sa.Column("version", sa.Integer, nullable=False),
        *_texts("headline", "answer", "document"),
        sa.UniqueConstraint("name", "version", name="models_name_version"),
    )
    op.create_table(
        "aliases",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("alias", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("moved_at", Moment, nullable=False),
        sa.ForeignKeyConstraint(["name", "version"], ["models.name", "models.version"], name="aliases_model"),
    )
    _create_listed(
        "alias_moves",
        *_texts("name", "alias"),
        sa.Column("version", sa.Integer),
        sa.Column("previous", sa.Integer),
        sa.Index("alias_moves_alias", "name", "alias"),
    )


def _create_reports() -> None:
    _create_listed(
        "reports",
        sa.Column("id", sa.Text, nullable=False, unique=True),
        *_texts("kind", "headline", "answer"),
    )
    op.create_table(
        "report_models",
        sa.Column("report", sa.Text, sa.ForeignKey("reports.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Index("report_models_model", "name", "version"),
    )


def _create_tables_and_jobs() -> None:
    op.create_table(
        "uploads",
        sa.Column("id", sa.Text, primary_key=True),
        *_texts("format", "charset", nullable=True),
        sa.Column("size", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "chunks",
        sa.Column("upload", sa.Text, sa.ForeignKey("uploads.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Its default compression would take most of the time that storing a table takes.
        op.execute("ALTER TABLE chunks ALTER COLUMN content SET STORAGE EXTERNAL")
    _create_listed(
        "datasets",
        sa.Column("id", sa.Text, nullable=False, unique=True),
        *_texts("headline", "options", "answer"),
    )
    _create_listed(
        "jobs",
        sa.Column("id", sa.Text, nullable=False, unique=True),
        *_texts("kind"),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("started_at", Moment),
        sa.Column("ended_at", Moment),
        sa.Column("dataset", sa.Text, sa.ForeignKey("datasets.id"), index=True),
        *_texts("location", "error", "options", "result", nullable=True),
    )
    op.create_table(
        "heartbeats",
        sa.Column("worker", sa.Text, primary_key=True),
        sa.Column("beats", sa.BigInteger, nullable=False),
    )


def _create_replies_and_keys() -> None:
    op.create_table(
        "replies",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("created_at", Moment, nullable=False, index=True),
        *_texts("fingerprint"),
        sa.Column("status", sa.Integer, nullable=False),
        *_texts("location", "body"),
    )
    _create_listed(
        "keys",
        sa.Column("id", sa.Text, nullable=False, unique=True),
        *_texts("digest", "scope"),
        *_texts("name", nullable=True),
        sa.Column("revoked_at", Moment),
    )
