"""What passes between a server and a child process. It is plain JSON, with anything large in a file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import msgspec

from oddsmith.limits import Limits
from oddsmith.modeling.model import Model
from oddsmith.modeling.stored import SideArrays
from oddsmith.operations.scratch import Blob, Workspace
from oddsmith.progress import Progress, unwatched
from oddsmith.tables import Format, Payload, ReadOptions, Table, read_table


class ModelFile(msgspec.Struct):
    json: Blob
    arrays: str | None = None
    """The path of the model's arrays, where they have been taken out of the JSON."""

    def load(self) -> Model:
        return Model.from_store(self.json.read(), SideArrays.open(Path(self.arrays)) if self.arrays else None)


class Result(msgspec.Struct):
    """Something to store, in JSON: its answer, the few fields that lists show, and any model file."""

    answer: Blob
    headline: str
    document: Blob | None = None


class Outcome(msgspec.Struct):
    model: Result | None = None
    report: Result | None = None
    profile: Result | None = None
    body: Blob = msgspec.field(default_factory=Blob)
    """What a task that stores nothing has made."""
    value: Any = None
    """What its caller needs to know about that. It must be small."""


class Task(msgspec.Struct):
    function: str
    """A `Function`, as `module:name`. Only the server's own code names one."""
    folder: str
    options: dict[str, Any]
    limits: dict[str, int]
    content: Blob
    format: Format | None
    charset: str | None
    models: dict[str, ModelFile]
    """By version."""

    @classmethod
    def of(
        cls,
        function: "Function",
        workspace: Workspace,
        limits: Limits,
        options: Mapping[str, Any] = {},
        table: Payload | None = None,
        models: Mapping[str, ModelFile] = {},
    ) -> Self:
        sent = table or Payload(b"")
        return cls(
            function=f"{function.__module__}:{function.__name__}",
            folder=str(workspace.folder),
            options=dict(options),
            limits=limits.model_dump(),
            content=Blob.of(sent.content),
            format=sent.format,
            charset=sent.charset,
            models=dict(models),
        )

    @property
    def workspace(self) -> Workspace:
        """Where the task leaves what is large. Its caller deletes it."""
        return Workspace(Path(self.folder))

    def read(self, options: ReadOptions) -> Table:
        return read_table(Payload(self.content.content, self.format, self.charset), options, Limits(**self.limits))

    def load_models(self) -> dict[str, Model]:
        return {version: file.load() for version, file in self.models.items()}


Function = Callable[[Task, Progress], Outcome]
Compute = Callable[[Task], Outcome]


def compute(task: Task, progress: Progress = unwatched) -> Outcome:
    """Compute the task in this thread."""
    function: Function = resolve_name(task.function)
    return function(task, progress)
