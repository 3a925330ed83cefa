"""Bringing the schema up to date, once, however many processes start together."""

import logging
from importlib.resources import files

import sqlalchemy as sa

from oddsmith.errors import OddsmithError, Unavailable
from oddsmith.settings import Settings
from oddsmith.storage.database import DEFAULT_TIMEOUT_SECONDS, Database, lock

# The newest revision, named here so that an ordinary start need not import Alembic.
HEAD = "0002"

log = logging.getLogger(__name__)


def open_configured(settings: Settings) -> Database:
    return open_database(settings.database_url.get_secret_value(), settings.database_timeout_seconds)


def open_database(url: str, timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS) -> Database:
    """The database at `url`, up to date."""
    database = Database(url, timeout_seconds)
    try:
        migrate(database)
    except OddsmithError as error:
        database.close()
        raise (_cannot_open(database, error.__cause__) if error.__cause__ else error) from None
    return database


def _cannot_open(database: Database, cause: BaseException) -> Unavailable:
    place = database.url.set(query={}).render_as_string(hide_password=True)
    reason = str(getattr(cause, "orig", cause)).partition("\n")[0]
    return Unavailable("database_unavailable", f"Cannot use {place}: {reason}. Check ODDSMITH_DATABASE_URL.")


def current_revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))


def migrate(database: Database) -> None:
    with database.read() as connection:
        if current_revision(connection) == HEAD:
            return
    with database.migration() as connection:
        lock(connection, "migration")
        if current_revision(connection) == HEAD:  # another process was first
            return
        _upgrade(connection)
    log.info("Migrated the database", extra={"fields": {"revision": HEAD}})


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("oddsmith.migrations")).replace("%", "%%"))
    try:
        command.upgrade(config, HEAD)
    except CommandError:
        raise Unavailable(
            "schema_mismatch",
            "The database has a schema that this version of Oddsmith does not know. "
            "Upgrade Oddsmith, or give it a database of its own.",
        ) from None
