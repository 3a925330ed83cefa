"""Models in memory, so that a prediction needs no database."""

import weakref
from dataclasses import dataclass
from itertools import count
from threading import Lock
from typing import NamedTuple

from sqlalchemy import Connection

from oddsmith.modeling.model import Model
from oddsmith.operations.computations import prepare_for_serving
from oddsmith.operations.documents import load_model_file
from oddsmith.operations.naming import Ref
from oddsmith.operations.resolving import Identity, identify, identify_all
from oddsmith.operations.scratch import Scratch
from oddsmith.operations.tasks import Compute, ModelFile, Task
from oddsmith.settings import Settings
from oddsmith.storage import documents, registry
from oddsmith.storage.database import Database
from oddsmith.tables.formats.payload import size_of


class Cached(NamedTuple):
    version: str
    """Such as `risk:3`."""
    model: Model
    """For scoring. A large model lacks its drift baseline, and the bulk of its summary."""
    file: ModelFile
    """The same for a child process. It lasts as long as `model` does."""


@dataclass(slots=True)
class _Entry:
    id: str
    cached: Cached
    size: int
    last_use: int = 0


class ModelCache:
    """The most recently used models, up to a number and a total size.

    Readers take no lock: writers replace the dictionary of references rather than change it.
    """

    def __init__(self, database: Database, scratch: Scratch, compute: Compute, settings: Settings) -> None:
        self._database = database
        self._scratch = scratch
        self._compute = compute
        self._settings = settings
        self._entries: dict[str, _Entry] = {}
        self._uses = count()
        self._refreshes = 0
        self._changing = Lock()
        self._loading_small = Lock()
        self._loading_large = Lock()

    def lookup(self, ref: str) -> Cached | None:
        """The model, if it is in memory. Never blocks."""
        entry = self._entries.get(ref)
        if entry is None:
            return None
        entry.last_use = next(self._uses)
        return entry.cached

    def load(self, ref: str) -> Cached:
        """The model, from the database if need be."""
        if cached := self.lookup(ref):
            return cached
        refreshes = self._refreshes
        with self._database.read() as connection:
            identity = identify(connection, ref)
            is_large = not self._find(identity) and documents.overflows(connection, identity.id, "document")
        # Requests that miss together wait for one of them to load the model, but small models never for a large one.
        with self._loading_large if is_large else self._loading_small:
            entry = self._find(identity) or self._read(ref)
            entry.last_use = next(self._uses)
            with self._changing:
                self._entries = self._within_bounds(self._entries | {ref: entry, entry.cached.version: entry})
                is_doubtful = refreshes != self._refreshes
        if is_doubtful:
            self._check_again(ref, entry)
        return entry.cached

    def refresh(self, connection: Connection) -> None:
        """Forget each reference that no longer leads to the same model."""
        with self._changing:
            self._refreshes += 1
            refs = {text: Ref.parse(text) for text in self._entries}
            identities = identify_all(connection, refs.values())
            targets = {text: self._find(identities[ref]) for text, ref in refs.items() if ref in identities}
            self._entries = {text: entry for text, entry in targets.items() if entry}

    def _check_again(self, ref: str, entry: _Entry) -> None:
        """What was just added may have been read before the last refresh, and the next may be seconds away."""
        try:
            with self._database.read() as connection:
                self.refresh(connection)
        except BaseException:
            with self._changing:
                doubtful = (ref, entry.cached.version)
                self._entries = {text: each for text, each in self._entries.items() if text not in doubtful}
            raise

    def _find(self, identity: Identity) -> _Entry | None:
        entry = self._entries.get(str(identity.version))
        return entry if entry and entry.id == identity.id else None

    def _read(self, ref: str) -> _Entry:
        with self._scratch.workspace() as workspace:
            with self._database.read() as connection:
                version, id = identify(connection, ref)
                stored = load_model_file(connection, registry.read(connection, *version, "document"), workspace)
            file = ModelFile(stored)
            size = size_of(stored.content)
            if stored.path is None:
                return _Entry(id, Cached(str(version), file.load(), file), size)
            # Counted in full, a model larger than the cache would push out all others, and they it, without end.
            return _Entry(id, self._prepare(str(version), file), min(size, self._settings.cache_bytes // 2))

    def _prepare(self, version: str, stored: ModelFile) -> Cached:
        """Parsing a large model file would stall the server, so a child takes its arrays out into a file."""
        workspace = self._scratch.workspace()
        try:
            task = Task.of(prepare_for_serving, workspace, self._settings.limits, models={version: stored})
            outcome = self._compute(task)
            file = ModelFile(outcome.body, outcome.value)
            model = file.load()
        except BaseException:
            workspace.close()
            raise
        weakref.finalize(model, workspace.close)
        return Cached(version, model, file)

    def _within_bounds(self, entries: dict[str, _Entry]) -> dict[str, _Entry]:
        models = {entry.id: entry for entry in entries.values()}
        size = sum(entry.size for entry in models.values())
        for oldest in sorted(models.values(), key=lambda entry: entry.last_use)[:-1]:
            if len(models) <= self._settings.cache_models and size <= self._settings.cache_bytes:
                break
            size -= models.pop(oldest.id).size
        return {ref: entry for ref, entry in entries.items() if entry.id in models}
