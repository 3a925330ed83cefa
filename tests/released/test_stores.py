"""The stores of each release must open with today's server, and go on working. `write.py` made them."""

import gzip
from contextlib import contextmanager
from typing import NamedTuple

import httpx
import psycopg
import pytest

from benchmarks.reliability.postgres import empty_database
from benchmarks.reliability.processes import Server
from tests.released.fixtures import (
    FOLDER,
    KEEP_FOR_A_CENTURY,
    answer_of,
    assert_kept,
    assert_model_kept,
    bearer,
    ended_job,
    read_json,
    send,
)

STORES = sorted(path.parent for path in FOLDER.glob("*/*/answers.json"))
# A new fit need only reach the same optimum.
FIT_TOLERANCE = 1e-6


class Opened(NamedTuple):
    client: httpx.Client
    """It sends the store's admin key."""
    released: dict


@pytest.fixture(scope="module", params=STORES, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def store(request):
    return request.param


@pytest.fixture(scope="module")
def untouched(request, store):
    """A server on a copy that stays as the release left it: it runs no jobs, and its tests store nothing."""
    with serving(request, store, run_jobs=False) as opened:
        yield opened


@pytest.fixture(scope="module")
def working(request, store):
    """A server on a copy that may change."""
    with serving(request, store) as opened:
        yield opened


@contextmanager
def serving(request, store, **settings):
    scratch = request.getfixturevalue("tmp_path_factory").mktemp("released")
    released = read_json(store / "answers.json")
    with (
        restored(request, store, scratch) as url,
        Server(scratch, database_url=url, **KEEP_FOR_A_CENTURY, **settings) as server,
    ):
        server.client.headers.update(bearer(released["keys"]["admin"]))
        yield Opened(server.client, released)


@contextmanager
def restored(request, store, scratch):
    """The URL of a copy of the store."""
    if store.name == "sqlite":
        copy = scratch / "oddsmith.db"
        copy.write_bytes(gzip.decompress((store / "oddsmith.db.gz").read_bytes()))
        yield f"sqlite:///{copy}"
        return
    with empty_database(request.getfixturevalue("postgres_server")) as url:
        with psycopg.connect(url, client_encoding="utf8") as connection:
            connection.execute(gzip.decompress((store / "dump.sql.gz").read_bytes()))
        yield url


def test_the_first_release_has_both_stores():
    # With no files to find, the other tests would pass by not running.
    assert {FOLDER / "0.1.0" / "sqlite", FOLDER / "0.1.0" / "postgres"} <= set(STORES)


def test_the_server_is_ready(untouched):
    assert untouched.client.get("/health/ready").status_code == 200


def test_every_resource_reads_back(untouched):
    client, released = untouched
    today = {path: answer_of(client.get(path)) for path in released["resources"]}
    assert_kept(released["resources"], today)


def test_every_model_exports_whole(untouched):
    client, released = untouched
    for reference, model in released["exports"].items():
        assert_model_kept(model, answer_of(client.get(f"/models/{reference}/export")))


def test_every_version_and_alias_scores_alike(untouched):
    client, released = untouched
    today = {
        reference: answer_of(client.post("/predict", json={"model": reference, "data": released["records"]}))
        for reference in released["predictions"]
    }
    assert_kept(released["predictions"], today, 1e-12)


def test_pages_and_schemas_are_made_from_what_is_stored(untouched):
    client, released = untouched
    reports = released["resources"]["/evaluations"]["items"]
    paths = ["/", "/models/risk:1/report", "/models/risk:1/schema"]
    paths += [f"/evaluations/{report['id']}/report" for report in reports]
    assert {path: client.get(path).status_code for path in paths} == dict.fromkeys(paths, 200)


@pytest.mark.parametrize(
    ("key", "statuses"),
    [("predict", [200, 403, 403]), ("train", [200, 200, 403]), ("admin", [200, 200, 404]), ("revoked", [401] * 3)],
    ids=["predict", "train", "admin", "revoked"],
)
def test_each_key_has_its_scope(untouched, key, statuses):
    client, released = untouched
    headers = bearer(released["keys"][key])
    responses = [
        client.post("/predict", json={"model": "risk", "data": released["records"]}, headers=headers),
        client.get("/models", headers=headers),
        # There is no such version, so a key that may delete gets a 404 and changes nothing.
        client.delete("/models/risk:99", headers=headers),
    ]
    assert [response.status_code for response in responses] == statuses


def test_a_key_is_still_needed(untouched):
    request = untouched.client.build_request("GET", "/models")
    del request.headers["Authorization"]
    assert untouched.client.send(request).status_code == 401


def test_the_idempotent_request_replays(working):
    client, released = working
    retry = released["retry"]
    headers = bearer(released["keys"]["train"]) | {"Idempotency-Key": retry["key"]}
    response = send(client, "/train", retry["table"], retry["options"], headers)
    assert response.status_code == retry["status"], response.text
    assert response.headers["Idempotent-Replayed"] == "true"
    assert response.headers["Location"] == retry["location"]
    assert_kept(retry["answer"], response.json())


def test_the_dataset_trains_under_its_reading_options(working):
    client, released = working
    trained = answer_of(client.post("/train", json={"dataset": released["dataset"], "target": "late"}))
    assert_kept(released["dataset_fit"], trained, FIT_TOLERANCE)


def test_the_queued_jobs_run_to_their_end(working):
    client, released = working
    for identifier, fit in released["queued"].items():
        job = ended_job(client, f"/jobs/{identifier}")
        assert job["status"] == "succeeded", job
        assert_kept(fit, job["result"], FIT_TOLERANCE)


def test_the_number_of_a_deleted_version_stays_used(working):
    client, released = working
    trained = answer_of(send(client, "/train", released["retry"]["table"], {"target": "late", "name": "risk"}))
    assert trained["model"] == "risk:5"


def test_an_alias_moves_on_from_its_history(working):
    client, released = working
    alias = "/models/risk/aliases/production"
    answer_of(client.put(alias, json={"version": 3}, headers={"If-Match": '"1"'}))
    newest, *earlier = answer_of(client.get(f"{alias}/history"))["items"]
    assert_kept({"version": 3, "previous": 1}, newest)
    assert_kept(released["resources"][f"{alias}/history"]["items"], earlier)
