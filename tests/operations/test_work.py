import json
from dataclasses import replace
from threading import Event

import pytest
import sqlalchemy as sa

from oddsmith.errors import Busy, Conflict
from oddsmith.jobs.runs import run_next
from oddsmith.operations import datasets, jobs, models
from oddsmith.operations.tasks import compute
from oddsmith.operations.work import Work, perform
from oddsmith.storage import schema
from oddsmith.storage.jobs import queue_again


class InThisThread:
    """Stands in for the child processes, and does `meanwhile` in the middle of the work."""

    def __init__(self, meanwhile=lambda: None):
        self.meanwhile = meanwhile

    def compute(self, task, seconds, watch):
        self.meanwhile()
        return compute(task)


def submit(store, work):
    return json.loads(jobs.submit_job(store, work).body.text)["id"]


def run(store, id, meanwhile=lambda: None):
    run_next(store, InThisThread(meanwhile), stopping=Event())
    return json.loads(jobs.get_job(store, id).read(store.database))


def stored_chunks(store):
    with store.database.read() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(schema.chunks))


def test_twins_that_both_compute_store_once(store, training):
    work, replies = training("a", key="k"), []

    def compute_beside_twin(task):
        replies.append(perform(store, work))
        return compute(task)

    assert perform(store, work, compute_beside_twin) == replies[0]._replace(replayed=True)
    assert len(models.list_models(store).items) == 1


def test_a_job_that_two_workers_run_is_stored_once(store, training):
    id = submit(store, training("a"))

    def take_over():
        with store.database.write() as connection:
            queue_again(connection, id, attempts=1)
        assert run(store, id)["status"] == "succeeded"

    assert run(store, id, meanwhile=take_over)["result"]["model"] == "a:1"
    assert len(models.list_models(store).items) == 1
    assert stored_chunks(store) == 0


def test_a_job_cancelled_as_it_finishes_stores_nothing(store, training):
    id = submit(store, training("a"))
    assert stored_chunks(store) == 1
    assert run(store, id, meanwhile=lambda: jobs.cancel_job(store, id))["status"] == "cancelled"
    assert (models.list_models(store).items, stored_chunks(store)) == ([], 0)


def test_a_fault_of_our_own_fails_the_job(store, training):
    job = run(store, submit(store, training("a")), meanwhile=lambda: 1 / 0)
    assert (job["status"], job["error"]["code"], stored_chunks(store)) == ("failed", "internal_error", 0)


def test_a_job_evaluates_the_version_that_was_newest_when_it_was_sent(store, training, train):
    train(store, "a")
    id = submit(store, replace(training("a"), kind="evaluate", options={"model": "a"}))
    train(store, "a")
    assert run(store, id)["result"]["model"] == "a:1"


def test_a_dataset_stays_while_a_job_needs_it(store, training):
    dataset = json.loads(perform(store, Work("dataset", {}, training("a").table)).body.text)["id"]
    id = submit(store, Work("train", {"target": "y", "dataset": dataset}))
    with pytest.raises(Conflict):
        datasets.delete_dataset(store, dataset)
    assert run(store, id)["status"] == "succeeded"
    datasets.delete_dataset(store, dataset)
    assert stored_chunks(store) == 0


def test_the_queue_of_jobs_is_bounded(open_store, training):
    store = open_store(max_queued_jobs=1)
    submit(store, training("a"))
    with pytest.raises(Busy):
        submit(store, training("b"))
    assert stored_chunks(store) == 1


def test_tidying_forgets_old_keys_and_ended_jobs_only(open_store, training):
    store = open_store(keep_jobs_hours=1e-9, keep_idempotency_hours=1e-9)
    perform(store, training("a", key="k"))
    run(store, submit(store, training("b")))
    waiting = submit(store, training("c"))
    store.tidy()
    assert [job.id for job in jobs.list_jobs(store).items] == [waiting]
    assert perform(store, training("a", key="k")).location == "/models/a:2"


def test_a_list_reads_no_model_file(store, train, statements):
    train(store, "a")
    statements.clear()
    assert [entry.model for entry in models.list_models(store).items] == ["a:1"]
    assert statements
    assert not any("document" in statement or "answer" in statement for statement in statements)
