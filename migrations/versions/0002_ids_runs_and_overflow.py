"""Ids for models, stamps for changes, runs for jobs, and chunks for large documents."""

import secrets

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

INLINE_BYTES = 1024**2
CHUNK_BYTES = 2 * 1024**2
DOCUMENTS = [("models", "document"), ("models", "answer"), ("reports", "answer"), ("datasets", "answer")]


def upgrade() -> None:
    op.add_column("changes", sa.Column("stamp", sa.Text, nullable=False, server_default=""))
    op.execute(sa.text("UPDATE changes SET stamp = :stamp").bindparams(stamp=secrets.token_hex(12)))
    _give_jobs_runs()
    _give_models_ids()
    for table, column in DOCUMENTS:
        _move_large_documents(table, column)


def _give_jobs_runs() -> None:
    op.add_column("jobs", sa.Column("run", sa.Text))
    op.add_column("jobs", sa.Column("beats", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("attempts", sa.Integer, nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("not_before", sa.DateTime(timezone=True)))
    op.execute("UPDATE jobs SET status = 'queued', progress = 0 WHERE status = 'running'")
    op.drop_table("heartbeats")


def _give_models_ids() -> None:
    connection = op.get_bind()
    op.add_column("models", sa.Column("id", sa.Text))
    naming = sa.text("UPDATE models SET id = :id WHERE serial = :serial")
    for serial in connection.scalars(sa.text("SELECT serial FROM models")).all():
        connection.execute(naming, {"id": secrets.token_hex(12), "serial": serial})
    # SQLite reads a row's columns in order, so the id goes before the long ones.
    order = [("serial", "created_at", "id", "name", "version", "headline", "answer", "document")]
    with op.batch_alter_table(
        "models", partial_reordering=order, table_kwargs={"sqlite_autoincrement": True}
    ) as models:
        models.alter_column("id", existing_type=sa.Text, nullable=False)


def _move_large_documents(table: str, column: str) -> None:
    connection = op.get_bind()
    large = sa.text(f"SELECT serial, id FROM {table} WHERE length({column}) > {INLINE_BYTES}")
    for serial, id in connection.execute(large).all():
        row = {"serial": serial}
        text = connection.execute(sa.text(f"SELECT {column} FROM {table} WHERE serial = :serial"), row).scalar_one()
        # A model file moves whole. An answer keeps the members that say which it is, since some of them change.
        first, rest = ("{}", text.encode()) if column == "document" else _split(text)
        _add_chunks(f"{id}/{column}", rest)
        connection.execute(
            sa.text(f"UPDATE {table} SET {column} = :first WHERE serial = :serial"), row | {"first": first}
        )


def _split(text: str) -> tuple[str, bytes]:
    members = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    identity = ("id", "kind", "model", "name", "version", "created_at", "aliases", "bytes")
    first = {name: members.pop(name) for name in list(members) if name in identity}
    return msgspec.json.encode(first).decode(), msgspec.json.encode(members)


def _add_chunks(id: str, content: bytes) -> None:
    connection = op.get_bind()
    connection.execute(sa.text("INSERT INTO uploads (id, size) VALUES (:id, :size)"), {"id": id, "size": len(content)})
    adding = sa.text("INSERT INTO chunks (upload, position, content) VALUES (:id, :position, :content)")
    for position, start in enumerate(range(0, len(content), CHUNK_BYTES)):
        connection.execute(adding, {"id": id, "position": position, "content": content[start : start + CHUNK_BYTES]})
