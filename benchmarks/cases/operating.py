"""Starting a server, and working with a store of 10,000 models."""

import tempfile
import time
from collections.abc import Iterator

from benchmarks import synthetic
from benchmarks.harness import Outcome, best_time
from benchmarks.reliability.processes import Server
from oddsmith.operations.store import Store
from oddsmith.operations.tasks import compute
from oddsmith.operations.work import Work, perform
from oddsmith.settings import Settings
from oddsmith.tables import Payload

MODELS = 10_000


def start_up() -> Outcome:
    timings = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            with Server(folder) as server:
                server.client.get("/health/ready").raise_for_status()
                timings.append(time.perf_counter() - start)
    return Outcome("From `oddsmith serve` to ready, on a new database", min(timings), note="the target is 2 s")


def _fill(url: str, table: bytes) -> None:
    """One fit, stored under many names."""
    outcomes = []

    def once(task):
        if not outcomes:
            outcomes.append(compute(task))
        return outcomes[0]

    with Store(Settings(database_url=url)) as store:
        for number in range(MODELS):
            perform(store, Work("train", {"target": "y", "name": f"m{number}"}, Payload(table, "csv")), once)


def many_models() -> Iterator[Outcome]:
    matrix = synthetic.correlated(200, 10)
    frame = synthetic.frame(matrix, synthetic.labels(matrix))
    table, record, names = frame.write_csv().encode(), frame[:1].to_dicts(), (f"m{at}" for at in range(MODELS))
    with tempfile.TemporaryDirectory() as folder:
        url = f"sqlite:///{folder}/oddsmith.db"
        _fill(url, table)
        with Server(folder, database_url=url) as server:
            client = server.client
            requests = {
                "list 100": lambda: client.get("/models"),
                "the home page": lambda: client.get("/"),
                "first prediction of a model": lambda: client.post(
                    "/predict", json={"model": next(names), "data": record}
                ),
                "train on 200 × 10": lambda: client.post("/train?target=y", content=table),
            }
            for work, request in requests.items():
                seconds, _ = best_time(lambda request=request: request().raise_for_status())
                yield Outcome(f"With {MODELS:,} stored models: {work}", seconds)


CASES = [start_up, many_models]
