"""Predictions stay quick while a large table is trained on, and leave the server's memory as it was."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import polars as pl
import psutil

from benchmarks.reliability import synthetic
from benchmarks.reliability.processes import Server


def check_latency(folder, database_url, rows=1_000_000, columns=50, repeats=3):
    """Time training from a CSV over HTTP, alone and then beside one-row predictions. Needs curl."""
    path = folder / "large.csv"
    synthetic.frame(rows, columns).write_csv(path)
    os.sync()  # or the system writes this file out in the middle of the timings
    reading = min(_seconds(lambda: pl.read_csv(path)) for _ in range(repeats))
    with Server(folder, database_url=database_url) as server:
        synthetic.train(server.client, "small")
        curl = ["curl", "--silent", "--fail", "--noproxy", "*", "--output", folder / "answer.json"]
        uploads = {
            "raw": [*curl, f"{server.url}/train?target=y", "-X", "POST", "-H", "Content-Type: text/csv", "-T", path],
            "form": [*curl, f"{server.url}/train", "-F", "target=y", "-F", f"data=@{path}"],
        }
        figures = {"megabytes": path.stat().st_size // 10**6, "read_csv seconds": round(reading, 2)}
        for name, command in uploads.items():
            seconds = min(_seconds(lambda command=command: subprocess.run(command, check=True)) for _ in range(repeats))
            figures[f"{name} upload, times read_csv"] = round(seconds / reading, 2)
        with predictor(server) as predict:
            waits = [wait for command in uploads.values() for wait in waits_during(command, predict)]
    p50, p99, worst = (round(float(value) * 1000, 2) for value in np.quantile(waits, [0.5, 0.99, 1]))
    return figures | {"predictions": len(waits), "p50 ms": p50, "p99 ms": p99, "max ms": worst}


def check_memory(folder, database_url, predictions=1_000_000):
    with Server(folder, database_url=database_url) as server:
        synthetic.train(server.client, "small")
        process, megabytes = psutil.Process(server.process.pid), []
        with predictor(server) as predict:
            for _ in range(10):
                for _ in range(predictions // 10):
                    predict()
                megabytes.append(process.memory_info().rss / 10**6)
    growth = megabytes[-1] - megabytes[0]
    assert growth < 5, megabytes
    return {"predictions": predictions, "MB after a tenth": round(megabytes[0], 1), "MB gained since": round(growth, 1)}


def waits_during(command, predict):
    """Latencies of predictions due every 2 ms, each from when it was due, so that a stall counts for all it delays."""
    with subprocess.Popen(command) as request:
        due = time.perf_counter()
        while request.poll() is None:
            due += 0.002
            time.sleep(max(0, due - time.perf_counter()))
            predict()
            yield time.perf_counter() - due
    assert request.returncode == 0


@contextmanager
def predictor(server):
    """A function that makes one prediction. It writes to the socket itself, since a client would be the slow part."""
    body = json.dumps({"model": "small", "data": [synthetic.row()]})
    head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    request = f"{head}\r\n\r\n{body}".encode()
    with socket.create_connection(("127.0.0.1", server.port)) as connection, connection.makefile("rb") as answers:

        def predict():
            connection.sendall(request)
            assert answers.readline().startswith(b"HTTP/1.1 200")
            headers = dict(line.split(b":", 1) for line in iter(answers.readline, b"\r\n"))
            answers.read(int(headers[b"content-length"]))

        predict()
        yield predict


def _seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
