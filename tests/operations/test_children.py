from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.reliability import synthetic
from oddsmith import machine
from oddsmith.errors import TooLarge
from oddsmith.limits import Limits
from oddsmith.operations import children
from oddsmith.operations.computations import train
from oddsmith.operations.scratch import Workspace
from oddsmith.operations.tasks import Task
from oddsmith.tables import Payload


def test_of_two_pieces_of_work_that_do_not_fit_together_one_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "memory_bytes", lambda: 1000)
    sizes = iter([400, 500])

    def measure(child):
        child.memory = child.memory or next(sizes, 1)
        return child.memory

    monkeypatch.setattr(children._Child, "measure_memory", measure)
    task = Task.of(train, Workspace(tmp_path), Limits(), {"target": "y"}, Payload(synthetic.csv()))
    with children.ChildPool() as pool, ThreadPoolExecutor(2) as threads:
        runs = [threads.submit(pool.compute, task, 60) for _ in range(2)]
        stopped, done = sorted(runs, key=lambda run: not run.exception())
    assert done.result().model
    with pytest.raises(TooLarge, match="together"):
        stopped.result()
