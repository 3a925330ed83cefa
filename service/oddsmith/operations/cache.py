"""Models in memory, so that a prediction needs no database."""

from dataclasses import dataclass
from itertools import count
from threading import Lock

from sqlalchemy import Connection

from oddsmith.modeling.model import Model
from oddsmith.operations.naming import Ref
from oddsmith.operations.resolving import resolve, resolve_all
from oddsmith.storage import registry
from oddsmith.storage.database import Database

Resolved = tuple[str, Model]
"""A model and its version, such as `risk:3`."""


@dataclass(slots=True)
class _Entry:
    resolved: Resolved
    size: int
    last_use: int


class ModelCache:
    """The most recently used models, up to a number and a total size.

    Readers take no lock: writers replace the dictionary of references rather than change it.
    """

    def __init__(self, database: Database, max_models: int, max_bytes: int) -> None:
        self._database = database
        self._max_models = max_models
        self._max_bytes = max_bytes
        self._entries: dict[str, _Entry] = {}
        self._uses = count()
        self._refreshes = 0
        self._changing = Lock()
        self._loading = Lock()

    def lookup(self, ref: str) -> Resolved | None:
        """The model, if it is in memory. Never blocks."""
        entry = self._entries.get(ref)
        if entry is None:
            return None
        entry.last_use = next(self._uses)
        return entry.resolved

    def load(self, ref: str) -> Resolved:
        """The model, from the database if need be."""
        if cached := self.lookup(ref):
            return cached
        refreshes = self._refreshes
        with self._database.read() as connection:
            version = resolve(connection, ref)
            # Requests that miss together wait for one of them to parse the model.
            with self._loading:
                entry = self._entries.get(str(version))
                if entry is None:
                    document = registry.read(connection, *version, "document")
                    entry = _Entry((str(version), Model.from_store(document)), len(document), 0)
                entry.last_use = next(self._uses)
                with self._changing:
                    self._entries = self._within_bounds(self._entries | {ref: entry, str(version): entry})
        if refreshes != self._refreshes:
            # What was just added may have been read before that refresh, and no later one need come to correct it.
            with self._database.read() as connection:
                self.refresh(connection)
        return entry.resolved

    def refresh(self, connection: Connection) -> None:
        """Forget each reference that no longer leads to the same version."""
        with self._changing:
            self._refreshes += 1
            refs = {text: Ref.parse(text) for text in self._entries}
            versions = resolve_all(connection, refs.values())
            targets = {text: self._entries.get(str(versions[ref])) for text, ref in refs.items() if ref in versions}
            self._entries = {text: entry for text, entry in targets.items() if entry}

    def _within_bounds(self, entries: dict[str, _Entry]) -> dict[str, _Entry]:
        models = {entry.resolved[0]: entry for entry in entries.values()}
        size = sum(entry.size for entry in models.values())
        for oldest in sorted(models.values(), key=lambda entry: entry.last_use)[:-1]:
            if len(models) <= self._max_models and size <= self._max_bytes:
                break
            size -= models.pop(oldest.resolved[0]).size
        return {ref: entry for ref, entry in entries.items() if entry.resolved[0] in models}
