"""Which workers are alive. DBOS recovers a worker's jobs only when told that it is dead."""

from collections.abc import Collection

from oddsmith.operations.naming import new_id
from oddsmith.storage import heartbeats
from oddsmith.storage.database import Database

MISSED_BEATS = 5


class Liveness:
    """One worker's heartbeat, and its watch over the others'.

    Silence is counted in this worker's own beats, so a database that was down or locked makes nobody look dead.
    """

    def __init__(self, database: Database, timeout_seconds: float) -> None:
        self.worker = new_id()
        self.interval = timeout_seconds / MISSED_BEATS
        self._database = database
        self._beats: dict[str, int] = {}
        self._missed: dict[str, int] = {}

    def beat(self) -> None:
        """Show that this worker lives, and strike off those that have been silent too long."""
        with self._database.write() as connection:
            heartbeats.beat(connection, self.worker)
            beats = heartbeats.read(connection)
        self._missed = {
            worker: self._missed.get(worker, 0) + 1
            for worker, count in beats.items()
            if count == self._beats.get(worker)
        }
        self._beats = beats
        for worker, missed in self._missed.items():
            if missed >= MISSED_BEATS:
                self._strike_off(worker)

    def dead_among(self, workers: Collection[str]) -> set[str]:
        with self._database.read() as connection:
            return set(workers) - heartbeats.read(connection).keys() - {self.worker}

    def leave(self) -> None:
        self._strike_off(self.worker)

    def _strike_off(self, worker: str) -> None:
        with self._database.write() as connection:
            heartbeats.remove(connection, worker)
