import httpx

from benchmarks.reliability import synthetic
from benchmarks.reliability.processes import is_gone, wait_for


def test_workers_share_their_metrics_follow_each_other_and_die_with_their_supervisor(start_server):
    server = start_server(workers=2)
    # Each request makes a new connection, which either worker may take.
    client = httpx.Client(base_url=server.url, headers={"Connection": "close"}, timeout=60, trust_env=False)
    table = synthetic.frame().with_columns(group=synthetic.frame()["x0"].gt(0).cast(str) + "!").drop("x0")
    synthetic.train(client, "risk", table.write_csv())
    client.put("/models/risk/aliases/live", json={"version": 1})
    rows = [{"x1": None, "x2": None, "group": "new"}, {"x1": 1, "x2": 1, "group": "true!"}]

    def versions():
        return {client.post("/predict", json={"model": "risk@live", "data": rows}).json()["model"] for _ in range(30)}

    assert versions() == {"risk:1"}
    expected = {
        ("oddsmith_requests_total", "/predict", "200", "POST"): 30,
        ("oddsmith_requests_total", "/models/{name}/aliases/{alias}", "200", "PUT"): 1,
        ("oddsmith_request_duration_seconds_count", "/predict", "POST"): 30,
        ("oddsmith_request_duration_seconds_bucket", "/predict", "300.0", "POST"): 30,
        ("oddsmith_predictions_total", "risk:1"): 60,
        ("oddsmith_imputed_cells_total", "risk:1"): 60,
        ("oddsmith_unseen_levels_total", "risk:1"): 30,
        ("oddsmith_jobs", "queued"): 0,
    }
    wait_for(lambda: expected.items() <= server.metrics().items(), seconds=10)
    assert 0 <= server.metrics()["oddsmith_database_check_age_seconds",] < 5

    synthetic.train(client, "risk", table.write_csv())
    client.put("/models/risk/aliases/live", json={"version": 2})
    wait_for(lambda: versions() == {"risk:2"})
    client.close()

    descendants = server.descendants()
    server.process.kill()
    wait_for(lambda: all(map(is_gone, descendants)))
