"""What a server has stored: models, aliases, reports, datasets and jobs."""

import time
from collections.abc import Iterator
from math import inf
from typing import Any, TypeVar

from pydantic import RootModel

from oddsmith.client.bodies import json_body, plain_options
from oddsmith.client.connection import Connection, error_of
from oddsmith.errors import Conflict, InvalidInput, Unavailable
from oddsmith.modeling.model import Model
from oddsmith.operations.naming import Ref, check_name, is_id
from oddsmith.operations.schemas import (
    Alias,
    AliasMove,
    AnyReport,
    Dataset,
    DatasetEntry,
    EvaluationEntry,
    Job,
    JobEntry,
    JobStatus,
    ModelEntry,
    ModelIdentity,
    Page,
    Record,
    StoredCrossValidation,
    StoredEvaluation,
    StoredModel,
)
from oddsmith.progress import Progress, unwatched

PAGE_ITEMS = 1000
OUTAGE_SECONDS = 120
FIRST_POLL_SECONDS, LAST_POLL_SECONDS = 0.05, 1.0

ModelRef = str | ModelIdentity | Alias
"""`risk`, `risk:3` or `risk@production`, or an answer that names a version."""
Id = str | Record
"""An id, or the answer that has it."""
StoredReport = StoredEvaluation | StoredCrossValidation
Item = TypeVar("Item")


class Catalog:
    """Lists come newest first, and whole unless given a `limit`."""

    _server: Connection

    def list_models(self, name: str | None = None, limit: int | None = None) -> list[ModelEntry]:
        return self._list(Page[ModelEntry], "/models", limit, name=name)

    def get_model(self, model: ModelRef) -> StoredModel:
        return self._server.ask(StoredModel, "GET", f"/models/{ref_of(model)}")

    def delete_model(self, model: ModelRef) -> str:
        """Delete one version, and say which that was."""
        version = self.get_model(model).model
        self._delete(f"/models/{version}")
        return version

    def export_model(self, model: ModelRef) -> Model:
        """The model itself, to score with in this process or to `save`."""
        file, _ = self._server.fetch("GET", f"/models/{ref_of(model)}/export")
        return Model.from_store(file)

    def export_sql(self, model: ModelRef, dialect: str = "postgres", table: str = "data") -> str:
        """A SELECT that adds `probability` and `label` to each row of `table`."""
        query = plain_options({"format": "sql", "dialect": dialect, "table": table})
        statement, _ = self._server.fetch("GET", f"/models/{ref_of(model)}/export", params=query)
        return statement.decode()

    def input_schema(self, model: ModelRef) -> dict[str, Any]:
        """The JSON Schema of one record to score."""
        return self._server.ask(RootModel[dict[str, Any]], "GET", f"/models/{ref_of(model)}/schema").root

    def model_report(self, model: ModelRef) -> str:
        """The model's page, as self-contained HTML."""
        return self._server.send("GET", f"/models/{ref_of(model)}/report").text

    def promote(self, model: ModelRef, alias: str = "production", *, expect: int | None = None) -> Alias:
        """Point an alias at the model; with `expect`, only if it points at that version now (0: at none)."""
        name, version, _ = Ref.parse(ref_of(model))
        version = self.get_model(model).version if version is None else version
        condition = {} if expect is None else {"If-Match": f'"{expect:d}"'} if expect else {"If-None-Match": "*"}
        body = json_body({"version": version}, **condition)
        return self._server.ask(Alias, "PUT", _alias_path(name, alias), repeatable=expect is None, **body)

    def list_aliases(self, name: str) -> list[Alias]:
        return self._server.ask(Page[Alias], "GET", f"/models/{check_name(name)}/aliases").items

    def get_alias(self, name: str, alias: str) -> Alias:
        return self._server.ask(Alias, "GET", _alias_path(name, alias))

    def alias_history(self, name: str, alias: str, limit: int | None = None) -> list[AliasMove]:
        return self._list(Page[AliasMove], f"{_alias_path(name, alias)}/history", limit)

    def delete_alias(self, name: str, alias: str) -> None:
        self._delete(_alias_path(name, alias))

    def list_evaluations(self, model: ModelRef | None = None, limit: int | None = None) -> list[EvaluationEntry]:
        """Reports of `evaluate` and `cross_validate`. A bare name stands for all of its versions."""
        return self._list(Page[EvaluationEntry], "/evaluations", limit, model=ref_of(model) if model else None)

    def get_evaluation(self, id: Id) -> StoredReport:
        return self._server.ask(AnyReport, "GET", f"/evaluations/{_id_of(id)}").root

    def evaluation_report(self, id: Id) -> str:
        """The report's page, as self-contained HTML."""
        return self._server.send("GET", f"/evaluations/{_id_of(id)}/report").text

    def delete_evaluation(self, id: Id) -> None:
        self._delete(f"/evaluations/{_id_of(id)}")

    def list_datasets(self, limit: int | None = None) -> list[DatasetEntry]:
        return self._list(Page[DatasetEntry], "/datasets", limit)

    def get_dataset(self, id: Id) -> Dataset:
        return self._server.ask(Dataset, "GET", f"/datasets/{_id_of(id)}")

    def delete_dataset(self, id: Id) -> None:
        self._delete(f"/datasets/{_id_of(id)}")

    def list_jobs(self, status: JobStatus | None = None, limit: int | None = None) -> list[JobEntry]:
        return self._list(Page[JobEntry], "/jobs", limit, status=status)

    def get_job(self, id: Id) -> Job:
        return self._server.ask(Job, "GET", f"/jobs/{_id_of(id)}")

    def cancel_job(self, id: Id) -> Job:
        return self._server.ask(Job, "POST", f"/jobs/{_id_of(id)}/cancel")

    def delete_job(self, id: Id) -> None:
        """Cancel a job that is unfinished, or forget one that has ended."""
        self._delete(f"/jobs/{_id_of(id)}")

    def wait(
        self, job: Id, timeout: float | None = None, on_progress: Progress = unwatched
    ) -> StoredModel | StoredReport:
        """The job's result, or its error raised. After `timeout` seconds the job goes on, but the waiting ends."""
        deadline = time.monotonic() + (inf if timeout is None else timeout)
        for polls, state in enumerate(self._states(job)):
            on_progress(state.progress)
            if state.status not in ("queued", "running"):
                break
            if (left := deadline - time.monotonic()) <= 0:
                raise Unavailable("timed_out", f"The job {state.id} is still {state.status}. Wait again, or cancel it.")
            time.sleep(min(FIRST_POLL_SECONDS * (1 + polls / 2), LAST_POLL_SECONDS, left))
        if state.error:
            raise error_of(state.error)
        if state.result is None:
            raise Conflict("job_ended", f"The job {state.id} has no result: its status is '{state.status}'.")
        return state.result

    def _states(self, job: Id) -> Iterator[Job]:
        """The job, again and again. It outlives a restart of the server, so the last state stands in meanwhile."""
        state, heard = self.get_job(job), time.monotonic()
        while True:
            yield state
            try:
                state, heard = self.get_job(job), time.monotonic()
            except Unavailable:
                if time.monotonic() - heard > OUTAGE_SECONDS:
                    raise

    def _list(self, schema: type[Page[Item]], path: str, limit: int | None, **filters: str | None) -> list[Item]:
        items: list[Item] = []
        cursor = None
        while limit is None or len(items) < limit:
            size = PAGE_ITEMS if limit is None else min(PAGE_ITEMS, limit - len(items))
            query = plain_options({**filters, "limit": size, "cursor": cursor})
            page = self._server.ask(schema, "GET", path, params=query)
            items += page.items
            if (cursor := page.next) is None:
                break
        return items

    def _delete(self, path: str) -> None:
        self._server.send("DELETE", path, repeatable=False)


# Servers decode %2F before they route, so escaping would not keep a name in its place. It is checked instead.
def ref_of(model: ModelRef) -> str:
    if not isinstance(model, ModelRef):
        detail = "A server knows a model by a reference such as 'risk:3'. `import_model` stores one that was made here."
        raise InvalidInput("invalid_reference", detail)
    text = model if isinstance(model, str) else model.model
    Ref.parse(text)
    return text


def _alias_path(name: str, alias: str) -> str:
    return f"/models/{check_name(name)}/aliases/{check_name(alias)}"


def _id_of(id: Id) -> str:
    text = id.id if isinstance(id, Record) else str(id)
    if not is_id(text):
        raise InvalidInput("invalid_reference", "An id is 24 digits and letters. Copy it from the answer or a list.")
    return text
