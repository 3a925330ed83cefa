"""The one path of all heavy requests: check the options, compute wherever the caller likes, and store the outcome."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sqlalchemy import Connection

from oddsmith.operations.computations import FUNCTIONS
from oddsmith.operations.datasets import add_dataset, check_one_source, open_table
from oddsmith.operations.evaluations import add_evaluation
from oddsmith.operations.idempotency import Reply, Ticket, first_reply, once
from oddsmith.operations.models import add_model, model_files, resolve_models
from oddsmith.operations.schemas import REQUESTS, Kind
from oddsmith.operations.scratch import Workspace
from oddsmith.operations.store import Store
from oddsmith.operations.tasks import Compute, Outcome, Task, compute
from oddsmith.tables import Payload


@dataclass(frozen=True)
class Work:
    kind: Kind
    options: Mapping[str, Any]
    """As the caller gave them, in JSON's types."""
    table: Payload | None = None
    """None where the options name a dataset. For an import, the model file."""
    idempotency_key: str | None = None

    @cached_property
    def ticket(self) -> Ticket | None:
        key = self.idempotency_key
        return None if key is None else Ticket.issue(key, self.kind, self.options, self.table)

    @property
    def refs(self) -> list[str]:
        given = self.options.get("model") or []
        return [given] if isinstance(given, str) else given

    def check(self) -> None:
        REQUESTS[self.kind].parse(self.options)
        check_one_source(self.options, self.table)


def perform(store: Store, work: Work, compute: Compute = compute) -> Reply:
    """Do the work and store what it makes. By default it is computed in this thread."""
    work.check()
    if earlier := replay(store, work):
        return earlier
    pinned = pin_models(store, work)
    with store.scratch.workspace() as workspace:
        outcome = compute_work(store, pinned, compute, workspace)
        with saving(store, outcome) as connection:
            return once(connection, work.ticket, lambda: save(connection, pinned, outcome))


def replay(store: Store, work: Work) -> Reply | None:
    """The first answer, if this is a retry."""
    if work.ticket is None:
        return None
    with store.database.read() as connection:
        return first_reply(connection, work.ticket)


def pin_models(store: Store, work: Work) -> Work:
    """The work with each reference replaced by the version that it names now."""
    versions = resolve_models(store, work.refs)
    return replace(work, options={**work.options, "model": versions}) if versions else work


def compute_work(store: Store, work: Work, compute: Compute, workspace: Workspace) -> Outcome:
    """The outcome's large parts are files in `workspace`."""
    models = model_files(store, work.refs, workspace)
    options, table = open_table(store, work.options, work.table, workspace)
    return compute(Task.of(FUNCTIONS[work.kind], workspace, store.limits, options, table, models))


@contextmanager
def saving(store: Store, outcome: Outcome) -> Iterator[Connection]:
    """The transaction for `save`."""
    with store.database.add() as connection:
        yield connection
    if outcome.model:
        store.follow_if_possible()


def save(connection: Connection, work: Work, outcome: Outcome) -> Reply:
    if outcome.profile and work.table:
        id, answer = add_dataset(connection, work.options, work.table, outcome.profile)
        return Reply(201, f"/datasets/{id}", answer)
    versions = work.refs
    if outcome.model:
        version, answer = add_model(connection, work.options.get("name"), outcome.model)
        if outcome.report is None:
            return Reply(201, f"/models/{version}", answer)
        versions = [str(version)]
    assert outcome.report is not None
    id, answer = add_evaluation(connection, work.kind, outcome.report, versions)
    return Reply(201, f"/evaluations/{id}", answer)
