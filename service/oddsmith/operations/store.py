"""What the operations work on: a migrated database, and this process's copies of its models and keys."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from threading import Lock
from typing import Self

from sqlalchemy import Connection

from oddsmith.errors import Unavailable
from oddsmith.operations.cache import ModelCache
from oddsmith.operations.keys import KeyRing
from oddsmith.operations.scratch import Scratch
from oddsmith.settings import Settings
from oddsmith.storage import changes, jobs, replies
from oddsmith.storage.migrating import HEAD, current_revision, open_database
from oddsmith.storage.schema import now

FOLLOW_SECONDS = 0.2
TIDY_SECONDS = 300


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.limits = settings.limits
        self.database = open_database(settings.database_url.get_secret_value())
        self.cache = ModelCache(self.database, settings.cache_models, settings.cache_bytes)
        self.keys = KeyRing(settings.api_key)
        self._changes_seen = -1
        self._following = Lock()
        self.follow()
        self.scratch = Scratch(settings.temp_dir)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.scratch.close()
        self.database.close()

    @contextmanager
    def change(self) -> Iterator[Connection]:
        """A transaction that changes models or aliases. These take turns, and this process follows at once."""
        with self.database.write() as connection:
            changes.announce(connection)
            yield connection
        with suppress(Unavailable):  # the change is stored, so its caller must hear of success
            self.follow()

    def follow(self) -> None:
        """Catch up with what any process has changed. With no change, this is one small query."""
        with self.database.read() as connection:
            latest = changes.count(connection)
            with self._following:
                if latest > self._changes_seen:
                    self.keys.refresh(connection)
                    self.cache.refresh(connection)
                    self._changes_seen = latest

    def check_ready(self) -> None:
        with self.database.read() as connection:
            if current_revision(connection) != HEAD:
                raise Unavailable("schema_mismatch", "The database's schema is not the one that this server needs.")

    def tidy(self) -> None:
        """Delete what has expired or been abandoned."""
        self.scratch.remove_abandoned()
        with self.database.write() as connection:
            replies.remove_before(connection, now() - timedelta(hours=self.settings.keep_idempotency_hours))
            jobs.remove_ended_before(connection, now() - timedelta(hours=self.settings.keep_jobs_hours))
