"""The tables. A change here needs a revision in migrations/versions.

JSON is kept as text, so that it comes back byte for byte, and in the last columns, so that SQLite can read the others
without walking through it. A large `answer`, `document`, `result` or `body` goes on in `chunks`: see documents.py.
"""

from datetime import UTC, datetime

import sqlalchemy as sa

metadata = sa.MetaData()

Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC. SQLite forgets the zone, and Postgres answers in the session's."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def now() -> datetime:
    return datetime.now(UTC)


def _listed(name: str, *columns: sa.schema.SchemaItem) -> sa.Table:
    """A table whose rows are listed in the order they were made."""
    serial = sa.Column("serial", Serial, primary_key=True)
    created_at = sa.Column("created_at", Moment, nullable=False, default=now)
    return sa.Table(name, metadata, serial, created_at, *columns, sqlite_autoincrement=True)


# One row, which counts the changes to models, aliases and keys. Every process watches it.
changes = sa.Table(
    "changes",
    metadata,
    sa.Column("counter", sa.BigInteger, nullable=False),
    sa.Column("stamp", sa.Text, nullable=False, server_default=""),
)

# Outlives a name's models, so that no version is used twice.
names = sa.Table(
    "names",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("last_version", sa.Integer, nullable=False),
)

models = _listed(
    "models",
    # Random, since after a restore a name and version can come to mean another model.
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("headline", sa.Text, nullable=False),
    sa.Column("answer", sa.Text, nullable=False),
    sa.Column("document", sa.Text, nullable=False),
    sa.UniqueConstraint("name", "version", name="models_name_version"),
)

aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("alias", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("moved_at", Moment, nullable=False),
    sa.ForeignKeyConstraint(["name", "version"], [models.c.name, models.c.version], name="aliases_model"),
)

alias_moves = _listed(
    "alias_moves",
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("alias", sa.Text, nullable=False),
    sa.Column("version", sa.Integer),
    sa.Column("previous", sa.Integer),
    sa.Index("alias_moves_alias", "name", "alias"),
)

reports = _listed(
    "reports",
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("headline", sa.Text, nullable=False),
    sa.Column("answer", sa.Text, nullable=False),
)

# No key into `models`: a report stays when its model goes.
report_models = sa.Table(
    "report_models",
    metadata,
    sa.Column("report", sa.Text, sa.ForeignKey(reports.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Index("report_models_model", "name", "version"),
)

# A table's bytes as they were sent, under the id of the dataset or job that owns them; or a document's overflow.
uploads = sa.Table(
    "uploads",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("format", sa.Text),
    sa.Column("charset", sa.Text),
    sa.Column("size", sa.BigInteger, nullable=False),
)

chunks = sa.Table(
    "chunks",
    metadata,
    sa.Column("upload", sa.Text, sa.ForeignKey(uploads.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

datasets = _listed(
    "datasets",
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("headline", sa.Text, nullable=False),
    sa.Column("options", sa.Text, nullable=False),
    sa.Column("answer", sa.Text, nullable=False),
)

jobs = _listed(
    "jobs",
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("progress", sa.Double, nullable=False),
    sa.Column("started_at", Moment),
    sa.Column("ended_at", Moment),
    sa.Column("dataset", sa.Text, sa.ForeignKey(datasets.c.id), index=True),
    sa.Column("location", sa.Text),
    sa.Column("error", sa.Text),
    sa.Column("options", sa.Text),
    sa.Column("result", sa.Text),
    # The id of the attempt that holds a running job, and its signs of life.
    sa.Column("run", sa.Text),
    sa.Column("beats", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
    sa.Column("not_before", Moment),
)

# The first answer to each Idempotency-Key.
replies = sa.Table(
    "replies",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("created_at", Moment, nullable=False, default=now, index=True),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("status", sa.Integer, nullable=False),
    sa.Column("location", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
)

keys = _listed(
    "keys",
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("name", sa.Text),
    sa.Column("revoked_at", Moment),
)
