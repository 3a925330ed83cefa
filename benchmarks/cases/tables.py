"""Reading tables: training from a CSV against only parsing it, and how time and memory grow with the rows."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat

import oddsmith
from benchmarks import synthetic
from benchmarks.harness import Outcome, best_time
from benchmarks.reliability.processes import Server

TRAIN_AND_MEASURE = """
import json, re, sys, time
from pathlib import Path
import oddsmith

def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

oddsmith.train({"x": [0, 1, 2, 3], "y": [0, 1, 0, 1]}, target="y")
before, start = peak(), time.perf_counter()
oddsmith.train(sys.argv[1], target="y")
print(json.dumps([time.perf_counter() - start, peak() - before]))
"""


def csv_over_http() -> Outcome:
    matrix = synthetic.correlated(1_000_000, 50)
    frame = synthetic.frame(matrix, synthetic.labels(matrix))
    expected = [row.estimate for row in oddsmith.train(frame, target="y").summary.coefficients]
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        path = Path(folder, "table.csv")
        frame.write_csv(path)
        size = path.stat().st_size
        del matrix, frame
        upload = ["curl", "-sS", "--fail-with-body", "-X", "POST", "-H", "Content-Type: text/csv", "-T", str(path)]
        ours, answer = best_time(lambda: subprocess.check_output([*upload, f"{server.url}/train?target=y"]))
        theirs, _ = best_time(lambda: pl.read_csv(path).height)
    gap = np.abs(np.subtract([row["estimate"] for row in json.loads(answer)["coefficients"]], expected)).max()
    note = f"{size / 1e6:.0f} MB. The peer only parses; the answer is compared with training from a frame"
    work = "Upload, read, fit and store a CSV of 1,000,000 × 50"
    return Outcome(work, ours, "polars.read_csv", theirs, target=1 / 2.5, gap=float(gap), note=note)


def _mixed(rows: int) -> pl.DataFrame:
    """Eight numbers, a date, and text categories of 5 and 200 levels."""
    matrix, random = synthetic.correlated(rows, 8).round(4), np.random.default_rng(2)
    levels = {f"c{count}": "level " + pl.Series(random.integers(0, count, rows)).cast(pl.String) for count in (5, 200)}
    day = pl.Series(random.integers(18_000, 20_000, rows)).cast(pl.Date)
    return synthetic.frame(matrix, synthetic.labels(matrix)).with_columns(**levels, day=day)


def growth() -> Iterator[Outcome]:
    """Each size in a process of its own, so that its peak memory is its own. Needs Linux."""
    for rows in (100_000, 1_000_000, 10_000_000):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            _mixed(rows).write_csv(path)
            seconds, memory = json.loads(subprocess.check_output([sys.executable, "-c", TRAIN_AND_MEASURE, path]))
        note = f"peak memory {memory / 1e6:,.0f} MB; {seconds / rows * 1e6:.2f} µs and {memory / rows:.0f} bytes a row"
        yield Outcome(f"Train from a CSV of {rows:,} rows: 8 numbers, a date, 2 text categories", seconds, note=note)


def other_formats() -> Iterator[Outcome]:
    """Each file is typed and fitted, while pandas only parses it."""
    frame = _mixed(100_000)
    expected = [row.estimate for row in oddsmith.train(frame, target="y").summary.coefficients]
    formats = {
        "xlsx": (frame.write_excel, pd.read_excel),
        "dta": (partial(pyreadstat.write_dta, frame), pd.read_stata),
        "sav": (partial(pyreadstat.write_sav, frame), pd.read_spss),
        "csv.zip": (partial(frame.to_pandas().to_csv, index=False), pd.read_csv),
    }
    for suffix, (write, read) in formats.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"table.{suffix}")
            write(path)
            ours, model = best_time(partial(oddsmith.train, path, target="y"))
            theirs, _ = best_time(partial(read, path))
        gap = np.abs(np.subtract([row.estimate for row in model.summary.coefficients], expected)).max()
        work = f"Train from 100,000 such rows as {suffix}"
        yield Outcome(work, ours, f"pandas.{read.__name__}", theirs, gap=float(gap), note="the peer only parses")


CASES = [csv_over_http, growth, other_formats]
