"""Prediction: over HTTP against MLServer, and in Python against scikit-learn. Needs Linux, two cores and `wrk`."""

import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

import oddsmith
from benchmarks import synthetic
from benchmarks.harness import Contender, Outcome, race
from benchmarks.reliability.processes import Server, wait_for

REQUIREMENTS = Path(__file__).parents[1] / "mlserver-requirements.txt"
COLUMNS = 20
CONNECTIONS = 16
SECONDS = 2
ROUNDS = 3
JSON = "application/json"
ARROW = "application/vnd.apache.arrow.stream"
INFER = "/v2/models/risk/infer"

FIT_PEER = """
import joblib, numpy, sklearn.linear_model as linear
data = numpy.load("training.npz")
model = linear.LogisticRegression(C=numpy.inf, solver="newton-cholesky", tol=1e-10).fit(data["matrix"], data["labels"])
joblib.dump(model, "risk/model.joblib")
"""
WRK_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("body", "rb"):read("*a")
"""


class Call(NamedTuple):
    path: str
    body: bytes
    probabilities: Callable[[httpx.Response], object]
    """From the answer to each row's probability of class 1."""
    content_type: str = JSON
    accept: str = JSON

    @property
    def headers(self) -> dict[str, str]:
        return {"Content-Type": self.content_type, "Accept": self.accept}


def tensor_call(rows: np.ndarray) -> Call:
    tensor = {"name": "input", "datatype": "FP64", "shape": rows.shape, "data": rows.ravel().tolist()}
    body = json.dumps({"inputs": [tensor], "outputs": [{"name": "predict_proba"}]}).encode()
    return Call(INFER, body, lambda answer: answer.json()["outputs"][0]["data"][1::2])


def features(rows: np.ndarray) -> pl.DataFrame:
    return synthetic.frame(rows, np.zeros(len(rows))).drop("y")


def from_json(answer: httpx.Response) -> list[float]:
    return [row["probability"] for row in answer.json()["predictions"]]


def records_call(rows: np.ndarray) -> Call:
    return Call("/predict", json.dumps({"model": "risk", "data": features(rows).to_dicts()}).encode(), from_json)


def arrow_call(rows: np.ndarray) -> Call:
    body = features(rows).write_ipc_stream(None).getvalue()
    return Call("/predict?model=risk", body, lambda got: pl.read_ipc_stream(got.content)["probability"], ARROW, ARROW)


@contextmanager
def on_core(position: int) -> Iterator[None]:
    """Processes started in here inherit one core, and size their thread pools by it."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {cores[position]})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def peer_programs() -> Path:
    """The programs of MLServer's own virtual environment, which is installed on first use."""
    digest = hashlib.sha256(REQUIREMENTS.read_bytes() + sys.version.encode()).hexdigest()[:12]
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "oddsmith-benchmarks" / f"mlserver-{digest}"
    if not (home / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([home / "bin" / "pip", "install", "-qq", "-r", REQUIREMENTS], check=True)
        (home / "installed").touch()
    return home / "bin"


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def mlserver(folder: Path, matrix: np.ndarray, labels: np.ndarray) -> Iterator[str]:
    programs, (http, grpc, metrics) = peer_programs(), free_ports(3)
    # By default MLServer listens on every interface. `host` binds all three ports.
    settings = {"host": "127.0.0.1", "http_port": http, "grpc_port": grpc, "metrics_port": metrics}
    settings |= {"debug": False, "parallel_workers": 0, "gzip_enabled": False}
    model = {"name": "risk", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": "model.joblib"}}
    (folder / "risk").mkdir(parents=True)
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "risk" / "model-settings.json").write_text(json.dumps(model))
    np.savez(folder / "training.npz", matrix=matrix, labels=labels)
    subprocess.run([programs / "python", "-W", "ignore", "-c", FIT_PEER], cwd=folder, check=True)

    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MLSERVER_", "OTEL_"))}
    url, log = f"http://127.0.0.1:{http}", folder / "log"

    def ready() -> bool:
        if process.poll() is not None:
            raise RuntimeError(f"MLServer ended:\n{log.read_text()}")
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/v2/models/risk/ready", trust_env=False, verify=False).is_success
        return False

    with log.open("wb") as output, on_core(0):
        command = [programs / "mlserver", "start", "."]
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
    try:
        wait_for(ready)
        yield url
    finally:
        process.kill()
        process.wait()


@contextmanager
def oddsmith_server(folder: Path, matrix: np.ndarray, labels: np.ndarray) -> Iterator[str]:
    with on_core(0):
        server = Server(folder)
    with server:
        table = synthetic.frame(matrix, labels).write_ipc_stream(None).getvalue()
        server.client.post(
            "/train?target=y&name=risk", content=table, headers={"Content-Type": ARROW}
        ).raise_for_status()
        yield server.url


def answer_of(url: str, call: Call) -> np.ndarray:
    answer = httpx.post(url + call.path, content=call.body, headers=call.headers, trust_env=False).raise_for_status()
    return np.asarray(call.probabilities(answer))


def requests_per_second(url: str, call: Call, folder: Path) -> float:
    (folder / "body").write_bytes(call.body)
    (folder / "post.lua").write_text(WRK_SCRIPT)
    headers = [f"-H{name}: {value}" for name, value in call.headers.items()]
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s", "-s", "post.lua", *headers, url + call.path]
    with on_core(-1):
        report = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True, timeout=60).stdout
    if "Non-2xx" in report or "Socket errors" in report:
        raise AssertionError(f"Some requests failed:\n{report}")
    return float(re.findall(r"Requests/sec:\s*([0-9.]+)", report)[0])


def over_http() -> Iterator[Outcome]:
    if not shutil.which("wrk"):
        raise SystemExit("The serving benchmark needs wrk.")
    matrix = synthetic.correlated(10_000, COLUMNS)
    labels, one, many = synthetic.labels(matrix), matrix[:1], matrix[:1000]
    races = [
        ("`/predict`, one row of 20 columns", records_call(one), one, 10),
        ("v2 infer, one row", tensor_call(one), one, None),
        ("v2 infer, 1,000 rows in a flat JSON tensor", tensor_call(many), many, 2),
        ("`/predict`, 1,000 JSON records", records_call(many), many, 1),
        ("`/predict`, 1,000 rows, Arrow in and out", arrow_call(many), many, 4),
        (
            "`/predict`, 1,000 rows, Arrow in, JSON out",
            arrow_call(many)._replace(accept=JSON, probabilities=from_json),
            many,
            None,
        ),
    ]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ours = stack.enter_context(oddsmith_server(folder, matrix, labels))
        theirs = stack.enter_context(mlserver(folder / "mlserver", matrix, labels))
        for work, call, rows, target in races:
            sides = [(ours, call), (theirs, tensor_call(rows))]
            gap = float(np.abs(np.subtract(*(answer_of(*side) for side in sides))).max())
            if gap > 1e-6:
                raise AssertionError(f"{work}: the answers are {gap:g} apart")
            rates = np.max([[requests_per_second(*side, folder) for side in sides] for _ in range(ROUNDS)], axis=0)
            note = f"one core, {CONNECTIONS} connections"
            yield Outcome(work, 1 / rates[0], "MLServer", 1 / rates[1], target, gap, rate=True, note=note)


def in_python() -> Iterator[Outcome]:
    matrix = synthetic.correlated(1_000_000, COLUMNS)
    labels, table = synthetic.labels(matrix[:10_000]), features(matrix)
    model = oddsmith.train(table[:10_000].with_columns(y=labels), target="y")
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(table[:10_000], labels)
    for work, rows in (("1,000,000 × 20", table), ("one row", table[:1])):
        yield race(
            f"`model.predict`, {work}",
            Contender(lambda rows=rows: model.predict(rows), lambda frame: frame["probability"]),
            {
                "scikit-learn": Contender(
                    lambda rows=rows: (peer.predict(rows), peer.predict_proba(rows)), lambda both: both[1][:, 1]
                )
            },
            note="labels and probabilities from a frame",
        )


CASES = [over_http, in_python]
