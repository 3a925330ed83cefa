"""Retries and failures, through a transport that misbehaves in front of a real server."""

import socket
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import httpx
import pytest

import oddsmith
from oddsmith.client import connection
from oddsmith.errors import Busy, InvalidInput, NotFound, OddsmithError, Unavailable

LOST = "The request arrives, and its answer does not."


class Flaky(httpx.HTTPTransport):
    """Meets each request with the next fault, if any is left: an answer, an exception, LOST, or None for no fault."""

    def __init__(self, faults):
        super().__init__(verify=False)
        self.faults, self.requests = list(faults), []

    def handle_request(self, request):
        self.requests.append(request)
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, httpx.Response):
            return fault
        if isinstance(fault, Exception):
            raise fault
        response = super().handle_request(request)
        if fault is LOST:
            response.close()
            raise httpx.ReadError("Connection reset by peer")
        return response


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(connection, "time", SimpleNamespace(sleep=taken.append))
    return taken


@pytest.fixture
def flaky(server):
    def connect(*faults):
        transport = Flaky(faults)
        return oddsmith.Client(server.url, key="", transport=transport), transport.requests

    return connect


def busy(retry_after):
    problem = {"title": "Too Many Requests", "status": 429, "code": "server_busy", "detail": "Try again."}
    return httpx.Response(429, json=problem, headers={"Retry-After": retry_after})


def test_a_lost_answer_is_asked_for_again_and_nothing_is_stored_twice(flaky, remote, loans, name):
    client, requests = flaky(LOST, httpx.Response(502, text="Bad Gateway"), LOST)
    assert client.train(loans, target="default", name=name).version == 1
    assert len(requests) == 4
    assert len(remote.list_models(name)) == 1


def test_a_callers_own_key_holds_across_calls(remote, loans, name):
    first, again = (remote.train(loans, target="default", name=name, idempotency_key=name) for _ in range(2))
    assert first == again
    with pytest.raises(InvalidInput, match="Idempotency-Key"):
        remote.train(loans, target="student", name=name, idempotency_key=name)
    with pytest.raises(InvalidInput, match="idempotency_key"):
        remote.train(loans, target="default", idempotency_key="clé\r\nX: y")


def test_a_deletion_whose_answer_is_lost_is_not_repeated(flaky, remote, risk, name):
    for _ in range(2):
        remote.import_model(remote.export_model(risk), name=name)
    with pytest.raises(Unavailable):
        flaky(None, LOST)[0].delete_model(name)
    assert [entry.version for entry in remote.list_models(name)] == [1]
    assert flaky(None, httpx.ConnectError("refused"), busy("0"))[0].delete_model(name) == f"{name}:1"


def test_retry_after_is_honoured_in_both_its_forms(flaky, risk, pauses):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=50), usegmt=True)
    assert flaky(busy("7"), busy(date), busy("soon"))[0].get_model(risk).model == risk.model
    assert pauses[0] == 7
    assert 20 < pauses[1] <= 50
    assert 0.5 <= pauses[2] <= 1


@pytest.mark.parametrize(("faults", "tries"), [([busy("1")] * 9, 4), ([busy("3600")], 1)])
def test_patience_has_an_end(flaky, faults, tries):
    client, requests = flaky(*faults)
    with pytest.raises(Busy) as caught:
        client.list_models()
    assert (caught.value.code, len(requests)) == ("server_busy", tries)


def test_refusals_and_slow_work_are_not_retried(flaky, loans):
    client, requests = flaky(None, httpx.ReadTimeout("slow"))
    with pytest.raises(NotFound):
        client.get_model("no-such-model")
    with pytest.raises(Unavailable, match="in time"):
        client.train(loans, target="default")
    assert len(requests) == 2


def test_waiting_for_a_job_sits_out_a_restart(flaky, remote, loans):
    job = remote.submit("train", loans, target="default")
    client, _ = flaky(httpx.Response(200, text=job.model_dump_json()), *[httpx.ConnectError("refused")] * 6)
    assert client.wait(job).target == "default"


def test_an_address_may_have_a_path(server):
    transport = Flaky([httpx.Response(200, json={"items": [], "next": None})])
    assert oddsmith.Client(f"{server.url}/odds/", key="", transport=transport).list_datasets(limit=5) == []
    assert transport.requests[0].url == f"{server.url}/odds/datasets?limit=5"


def test_a_misspelt_option_costs_no_upload(flaky, loans):
    client, requests = flaky()
    with pytest.raises(InvalidInput, match="Did you mean 'weights'"):
        client.train(loans, target="default", weight="age")
    assert not requests


@pytest.mark.parametrize("status", [200, 301, 404, 500])
def test_another_kind_of_server_is_named_as_such(flaky, record, status):
    client, _ = flaky(*[httpx.Response(status, text="<h1>Welcome</h1>")] * 3)
    for call in (client.list_models, lambda: client.predict("risk", [record]), lambda: client.export_sql("risk")):
        with pytest.raises(OddsmithError) as caught:
            call()
        assert caught.value.code == "unexpected_answer"


def test_no_server_is_a_typed_error_without_the_password():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        client = oddsmith.Client(f"http://me:hunter2@127.0.0.1:{silent.getsockname()[1]}/", key="")
        with pytest.raises(Unavailable, match="refused") as caught:
            client.list_models()
    assert "hunter2" not in f"{caught.value} {client!r}"


@pytest.mark.parametrize("url", ["ftp://localhost", "http://", "localhost:port", "localhost:99999", "local host\0"])
def test_a_bad_address_is_refused_at_once(url):
    with pytest.raises(InvalidInput, match="address"):
        oddsmith.Client(url)


def test_a_broken_key_is_not_echoed(server):
    with pytest.raises(InvalidInput) as caught:
        oddsmith.Client(server.url, key="secret\nsecret")
    assert "secret" not in str(caught.value)
