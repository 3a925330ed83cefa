"""The same work through the Python API, plain HTTP, the client and the command line. None has a peer."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl

import oddsmith
from benchmarks import synthetic
from benchmarks.harness import Outcome, best_time
from benchmarks.reliability.processes import COMMAND, Server, environment
from oddsmith.modeling.summary import ModelSummary

SIZES = [(1_000, 10), (1_000_000, 20)]
CSV = {"Content-Type": "text/csv"}
TOLERANCE = 1e-9


class Bench(NamedTuple):
    """A server and its client. The command line's local store is the server's database."""

    server: Server
    client: oddsmith.Client

    def table(self, rows: int, columns: int) -> tuple[pl.DataFrame, Path]:
        matrix = synthetic.correlated(rows, columns).round(5)
        frame, path = synthetic.frame(matrix, synthetic.labels(matrix)), self.server.folder / "table.csv"
        frame.write_csv(path)
        return frame, path

    def post(self, route: str, path: Path, accept: str, **options: str) -> bytes:
        with path.open("rb") as file:
            pieces = iter(partial(file.read, 1024**2), b"")
            headers = CSV | {"Accept": accept, "Content-Length": str(path.stat().st_size)}
            return (
                self.server.client.post(route, params=options, content=pieces, headers=headers)
                .raise_for_status()
                .content
            )

    def command(self, *words: object) -> bytes:
        folder = self.server.folder
        arguments = [*COMMAND, *map(str, words)]
        return subprocess.run(arguments, cwd=folder, env=environment(folder), capture_output=True, check=True).stdout


@contextmanager
def bench() -> Iterator[Bench]:
    with TemporaryDirectory() as folder, Server(folder) as server, oddsmith.Client(server.url, key="") as client:
        yield Bench(server, client)


def timed(work: str, ways: dict, answer) -> Iterator[Outcome]:
    """Each way's time, and how far its answer is from the first way's."""
    first = None
    for way, run in ways.items():
        seconds, result = best_time(run)
        figures = np.asarray(answer(result), float)
        first = figures if first is None else first
        if (gap := float(np.abs(figures - first).max())) > TOLERANCE:
            raise AssertionError(f"{work}, {way}: the answer is {gap:.1e} from the first way's")
        yield Outcome(f"{work}: {way}", seconds, gap=gap)


def estimates(result) -> list[float]:
    summary = ModelSummary.model_validate_json(result) if isinstance(result, bytes) else result
    return [row.estimate for row in summary.coefficients]


def probabilities(result) -> np.ndarray:
    return (pl.read_csv(result) if isinstance(result, bytes) else result)["probability"].to_numpy()


def train(on: Bench, rows: int, columns: int) -> Iterator[Outcome]:
    frame, path = on.table(rows, columns)
    words = ("train", path, "--target", "y", "--json")
    ways = {
        "Python, frame": lambda: oddsmith.train(frame, target="y").summary,
        "Python, CSV": lambda: oddsmith.train(path, target="y").summary,
        "HTTP, CSV": lambda: on.post("/train", path, "application/json", target="y"),
        "client, frame": lambda: on.client.train(frame, target="y"),
        "client, CSV": lambda: on.client.train(path, target="y"),
        "command line, local": lambda: on.command(*words),
        "command line, server": lambda: on.command(*words, "--url", on.server.url),
    }
    return timed(f"Train {rows:,} × {columns}", ways, estimates)


def predict(on: Bench, rows: int, columns: int) -> Iterator[Outcome]:
    frame, path = on.table(rows, columns)
    ref = on.client.train(frame.head(1000), target="y").model
    model, words = on.client.export_model(ref), ("predict", path, "--model", ref)
    ways = {
        "Python, frame": lambda: model.predict(frame),
        "Python, CSV": lambda: model.predict(path),
        "HTTP, CSV to CSV": lambda: on.post("/predict", path, "text/csv", model=ref),
        "client, frame": lambda: on.client.predict(ref, frame),
        "client, CSV": lambda: on.client.predict(ref, path),
        "command line, local": lambda: on.command(*words),
        "command line, server": lambda: on.command(*words, "--url", on.server.url),
    }
    return timed(f"Score {rows:,} × {columns}", ways, probabilities)


def trainings() -> list[Outcome]:
    with bench() as on:
        return [outcome for size in SIZES for outcome in train(on, *size)]


def predictions() -> list[Outcome]:
    with bench() as on:
        return [outcome for size in SIZES for outcome in predict(on, *size)]


def one_row() -> list[Outcome]:
    with bench() as on:
        frame, _ = on.table(1000, 20)
        ref = on.client.train(frame, target="y").model
        model, row = on.client.export_model(ref), frame.drop("y").head(1)
        record = row.row(0, named=True)

        def over_http() -> float:
            answer = on.server.client.post("/predict", json={"model": ref, "data": [record]}).json()
            return answer["predictions"][0]["probability"]

        ways = {
            "Python, record": lambda: model.predict([record])["probability"][0],
            "HTTP, httpx and JSON": over_http,
            "client, `predict_one`": lambda: on.client.predict_one(ref, record).probability,
            "client, record to frame": lambda: on.client.predict(ref, [record])["probability"][0],
            "client, frame to frame": lambda: on.client.predict(ref, row)["probability"][0],
        }
        return list(timed("Score one row of 20", ways, float))


def help_pages() -> list[Outcome]:
    def run(words: list[str]) -> None:
        subprocess.run([*COMMAND, *words], capture_output=True, check=True)

    pages = (["--help"], ["train", "--help"])
    return [Outcome(f"`oddsmith {' '.join(words)}`", best_time(partial(run, words))[0]) for words in pages]


CASES = [trainings, predictions, one_row, help_pages]
