"""Prometheus metrics that add up across worker processes.

A request only adds to plain numbers. They are flushed to this process's files in prometheus-client's multiprocess
store, and a scrape of any worker reads all the files.
"""

import asyncio
import os
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from prometheus_client import Metric, generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily
from prometheus_client.mmap_dict import MmapedDict, mmap_key
from prometheus_client.multiprocess import MultiProcessCollector

FLUSH_SECONDS = 0.1
BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300, float("inf"))

REQUESTS = "oddsmith_requests_total"
LATENCY = "oddsmith_request_duration_seconds"
PER_MODEL = ("oddsmith_predictions_total", "oddsmith_imputed_cells_total", "oddsmith_unseen_levels_total")
HELP = {
    REQUESTS: "Requests answered.",
    LATENCY: "Time from a request's headers to the end of its answer.",
    PER_MODEL[0]: "Rows scored.",
    PER_MODEL[1]: "Missing cells in the rows scored.",
    PER_MODEL[2]: "Cells with a level that training had not seen.",
}


class Metrics:
    """Count and flush on the event loop only."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._counters = MmapedDict(str(folder / f"counter_{os.getpid()}.db"))  # type: ignore[no-untyped-call]
        self._histograms = MmapedDict(str(folder / f"histogram_{os.getpid()}.db"))  # type: ignore[no-untyped-call]
        self._durations: defaultdict[tuple[str, str, int], list[float]] = defaultdict(list)
        self._scored: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
        self._timed_routes: set[tuple[str, str]] = set()

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._durations[method, route, status].append(seconds)

    def count_predictions(self, model: str, rows: int, imputed_cells: int = 0, unseen_levels: int = 0) -> None:
        counts = self._scored[model]
        counts[0] += rows
        counts[1] += imputed_cells
        counts[2] += unseen_levels

    async def keep_flushing(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_SECONDS)
            self.flush()

    def flush(self) -> None:
        for (method, route, status), durations in self._durations.items():
            _add(self._counters, REQUESTS, "", len(durations), method=method, route=route, status=str(status))
            self._observe(method, route, durations)
        for model, counts in self._scored.items():
            for name, count in zip(PER_MODEL, counts, strict=True):
                _add(self._counters, name, "", count, model=model)
        self._durations.clear()
        self._scored.clear()

    def render(self, jobs_by_status: Mapping[str, int]) -> bytes:
        """What all workers have flushed, in Prometheus' text format."""
        return generate_latest(_Scrape(self._folder, jobs_by_status))

    def close(self) -> None:
        self.flush()
        for file in (self._counters, self._histograms):
            file.close()  # type: ignore[no-untyped-call]

    def _observe(self, method: str, route: str, durations: list[float]) -> None:
        counts = Counter(bisect_left(BUCKETS, seconds) for seconds in durations)
        # Every bucket must exist from the first request on, or quantiles come out wrong.
        for bucket in counts if (method, route) in self._timed_routes else range(len(BUCKETS)):
            bound = str(BUCKETS[bucket])
            _add(self._histograms, LATENCY, "_bucket", counts[bucket], method=method, route=route, le=bound)
        _add(self._histograms, LATENCY, "_sum", sum(durations), method=method, route=route)
        self._timed_routes.add((method, route))


def _add(file: MmapedDict, name: str, suffix: str, amount: float, **labels: str) -> None:
    key = mmap_key(name.removesuffix("_total"), name + suffix, list(labels), list(labels.values()), HELP[name])
    file.write_value(key, file.read_value(key)[0] + amount, 0)  # type: ignore[no-untyped-call]


class _Scrape:
    def __init__(self, folder: Path, jobs_by_status: Mapping[str, int]) -> None:
        self._workers = MultiProcessCollector(None, str(folder))  # type: ignore[no-untyped-call]
        self._jobs_by_status = jobs_by_status

    def collect(self) -> Iterator[Metric]:
        yield from self._workers.collect()  # type: ignore[no-untyped-call]
        jobs = GaugeMetricFamily("oddsmith_jobs", "Jobs in the database, the same on every replica.", labels=["status"])
        for status, count in self._jobs_by_status.items():
            jobs.add_metric([status], count)
        yield jobs
