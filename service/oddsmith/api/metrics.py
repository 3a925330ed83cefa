"""Prometheus metrics that add up across worker processes.

A request only adds to plain numbers. Where a server has several workers, each keeps a copy of its totals in a shared
folder, and a scrape of any worker reads them all.
"""

import asyncio
import os
import time
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import msgspec
import psutil
from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

FLUSH_SECONDS = 0.1
BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0, 300.0)
BOUNDS = [*map(str, BUCKETS), "+Inf"]
PER_MODEL = {
    "oddsmith_predictions": "Rows scored.",
    "oddsmith_imputed_cells": "Missing cells in the rows scored.",
    "oddsmith_unseen_levels": "Cells with a level that training had not seen.",
}

Key = tuple[str, ...]
"""What is counted, and then its labels."""


class Snapshot(msgspec.Struct):
    """One worker's figures."""

    process: int
    checked_at: float
    """By `time.monotonic`, which all processes of a machine share."""
    totals: list[tuple[Key, float]]


class Metrics:
    """Count and flush on the event loop only."""

    def __init__(self, checked_at: Callable[[], float], shared_folder: Path | None) -> None:
        self._checked_at = checked_at
        self._folder = shared_folder
        self._file_name = f"{os.getpid()}-{time.monotonic_ns()}.json"
        self._durations: defaultdict[tuple[str, str, int], list[float]] = defaultdict(list)
        self._scored: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
        self._totals: defaultdict[Key, float] = defaultdict(float)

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
            self._flush()
            if self._folder:
                await asyncio.to_thread(self._share, self._folder, self.snapshot())

    def snapshot(self) -> Snapshot:
        self._flush()
        return Snapshot(os.getpid(), self._checked_at(), list(self._totals.items()))

    def render(self, own: Snapshot, jobs_by_status: Mapping[str, int]) -> bytes:
        """This worker's figures and the others', in Prometheus' text format."""
        files = self._folder.glob("*.json") if self._folder else ()
        others = [
            msgspec.json.decode(file.read_bytes(), type=Snapshot) for file in files if file.name != self._file_name
        ]
        return generate_latest(_Scrape([own, *others], jobs_by_status))

    def _flush(self) -> None:
        totals = self._totals
        for (method, route, status), durations in self._durations.items():
            totals["requests", method, route, str(status)] += len(durations)
            totals["seconds", method, route] += sum(durations)
            for bucket, count in Counter(bisect_left(BUCKETS, seconds) for seconds in durations).items():
                totals["bucket", method, route, BOUNDS[bucket]] += count
        for model, counts in self._scored.items():
            for name, count in zip(PER_MODEL, counts, strict=True):
                totals[name, model] += count
        self._durations.clear()
        self._scored.clear()

    def _share(self, folder: Path, snapshot: Snapshot) -> None:
        draft = folder / f"{self._file_name}.draft"
        with suppress(OSError):  # with no room, the others go on reading the last copy
            draft.write_bytes(msgspec.json.encode(snapshot))
            draft.replace(folder / self._file_name)


class _Scrape:
    def __init__(self, workers: list[Snapshot], jobs_by_status: Mapping[str, int]) -> None:
        self._jobs_by_status = jobs_by_status
        # A worker that has died still counts in the totals, but serves nothing stale.
        self._oldest_check = min(worker.checked_at for worker in workers if psutil.pid_exists(worker.process))
        self._totals: defaultdict[str, defaultdict[Key, float]] = defaultdict(lambda: defaultdict(float))
        for worker in workers:
            for key, total in worker.totals:
                self._totals[key[0]][key[1:]] += total

    def collect(self) -> Iterator[Metric]:
        yield self._counter("requests", "oddsmith_requests", "Requests answered.", ["method", "route", "status"])
        yield self._latency()
        for name, meaning in PER_MODEL.items():
            yield self._counter(name, name, meaning, ["model"])
        jobs = GaugeMetricFamily("oddsmith_jobs", "Jobs in the database, the same on every replica.", labels=["status"])
        for status, count in self._jobs_by_status.items():
            jobs.add_metric([status], count)
        yield jobs
        meaning = "Time since the worker that is most behind checked its models and keys against the database."
        yield GaugeMetricFamily("oddsmith_database_check_age_seconds", meaning, time.monotonic() - self._oldest_check)

    def _counter(self, counted: str, name: str, meaning: str, labels: list[str]) -> Metric:
        family = CounterMetricFamily(name, meaning, labels=labels)
        for values, total in self._totals[counted].items():
            family.add_metric(values, total)
        return family

    def _latency(self) -> Metric:
        meaning = "Time from a request's headers to the end of its answer."
        family = HistogramMetricFamily("oddsmith_request_duration_seconds", meaning, labels=["method", "route"])
        for labels, seconds in self._totals["seconds"].items():
            counts = accumulate(self._totals["bucket"][(*labels, bound)] for bound in BOUNDS)
            family.add_metric(labels, list(zip(BOUNDS, counts, strict=True)), seconds)
        return family
