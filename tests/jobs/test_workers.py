from benchmarks.reliability import synthetic
from benchmarks.reliability.processes import Process, wait_for
from benchmarks.reliability.synthetic import submit


def wait_until_running(client, id):
    wait_for(lambda: client.get(f"/jobs/{id}").json()["status"] == "running")


def test_another_worker_finishes_the_job_of_one_that_is_killed(start_server, postgres_url, tmp_path):
    settings = {"database_url": postgres_url, "worker_timeout_seconds": 1}
    client = start_server(run_jobs=False, **settings).client
    with Process("worker", tmp_path, **settings) as doomed:
        doomed.wait_for_log("Waiting for jobs")
        doomed.freeze_children()
        id = submit(client, "risk")
        wait_until_running(client, id)
    with Process("worker", tmp_path, **settings) as heir:
        assert synthetic.ended_job(client, id)["result"]["model"] == "risk:1"
        assert heir.stop() == 0
    assert len(client.get("/models").json()["items"]) == 1


def test_a_job_whose_workers_keep_dying_fails(start_server):
    settings = {"worker_timeout_seconds": 0.5, "max_job_recoveries": 0}
    server = start_server(**settings)
    server.freeze_children()
    id = submit(server.client, "risk")
    wait_until_running(server.client, id)
    server.kill()
    assert synthetic.ended_job(start_server(**settings).client, id)["error"]["code"] == "job_abandoned"


def test_cancelling_stops_the_work_and_a_shutdown_hands_a_job_on(start_server):
    server = start_server(worker_timeout_seconds=600)
    [child] = server.freeze_children()
    cancelled = submit(server.client, "cancelled")
    wait_until_running(server.client, cancelled)
    assert server.client.post(f"/jobs/{cancelled}/cancel").json()["status"] == "cancelled"
    wait_for(lambda: not child.is_running())

    synthetic.train(server.client, "warms-a-child")
    server.freeze_children()
    interrupted = submit(server.client, "interrupted")
    wait_until_running(server.client, interrupted)
    assert server.stop() == 0

    client = start_server(worker_timeout_seconds=600).client
    assert synthetic.ended_job(client, interrupted)["result"]["model"] == "interrupted:1"
    assert client.get("/models/cancelled").status_code == 404
