"""Work that hangs, made by suspending the child process that it goes to."""

import os
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from benchmarks.reliability import synthetic
from benchmarks.reliability.processes import is_gone, wait_for
from benchmarks.reliability.synthetic import post_table, predict, problem, train


def hang_training(server, thread):
    """Start a training that takes the one place and keeps it."""
    [child] = server.freeze_children()

    def send():
        return wait_for(lambda: (sent := post_table(server.client, "/train", target="y")).status_code != 429 and sent)

    hanging = thread.submit(send)
    wait_for(lambda: server.client.post("/train").status_code == 429)
    return child, hanging


def test_work_is_bounded_and_stops_with_its_client_or_its_process(start_server):
    server = start_server(max_running_requests=1, max_waiting_requests=0)
    train(server.client, "small")
    with ThreadPoolExecutor(1) as thread:
        child, hanging = hang_training(server, thread)
        assert child.nice() > os.nice(0) or child.nice() == 19
        refused = post_table(server.client, "/evaluate", model="small")
        assert (problem(refused), refused.headers["Retry-After"]) == ((429, "server_busy"), "2")
        assert predict(server.client, "small").status_code == 200
        child.kill()
        assert problem(hanging.result()) == (413, "out_of_memory")

        assert train(server.client, "small")["version"] == 2
        [child] = server.freeze_children()
        with pytest.raises(httpx.ReadTimeout):
            server.client.post("/train?target=y&name=small", content=synthetic.csv(), timeout=httpx.Timeout(30, read=1))
        wait_for(lambda: is_gone(child) and server.client.post("/train").status_code != 429)

        assert train(server.client, "small")["version"] == 3
        child, hanging = hang_training(server, thread)
        server.process.terminate()
        server.wait_for_log("Waiting for connections to close")
        child.resume()
        assert hanging.result().status_code == 201
    assert server.process.wait(60) == 0
    assert is_gone(child)
    assert not list(server.folder.glob("oddsmith-scratch-*"))


def test_a_time_limit_stops_the_work(start_server):
    server = start_server(max_request_seconds=0.2, max_job_seconds=0.01)
    [child] = server.freeze_children()
    assert problem(post_table(server.client, "/train", target="y")) == (422, "time_limit")
    assert is_gone(child)
    job = post_table(server.client, "/train", headers=synthetic.AS_JOB, target="y").json()
    assert synthetic.ended_job(server.client, job["id"])["error"]["code"] == "time_limit"
