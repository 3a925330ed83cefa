"""Short requests that become large: none may swell the server or hold up other callers. Needs Linux and curl."""

import gzip
import io
import json
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.reliability import synthetic
from benchmarks.reliability.load import predictor, waits_during
from benchmarks.reliability.processes import Server

MAX_ADDED_MEGABYTES = 200
JSON = "application/json"
LIMITS = {"max_expanded_bytes": 256 * 1024**2}


class Request(NamedTuple):
    path: str
    body: bytes | None = None
    media_type: str = "application/octet-stream"
    status: int = 200
    headers: tuple[str, ...] = ()


def check_expansion(folder, database_url, rows=1_500_000, terms=3000, only=""):
    """`terms` is the width of a model whose covariance is dense. `only` is a pattern for the requests' names."""
    figures = {}
    with Server(folder, database_url=database_url, **LIMITS) as server:
        synthetic.train(server.client, "small")
        synthetic.train(server.client, "lda", estimator="lda")
        long_names = synthetic.frame().with_columns(y=pl.col("y").cast(str) + "y" * 2000)
        synthetic.train(server.client, "long-names", long_names.write_csv())
        with predictor(server) as predict:
            for name, make in (_predictions(rows) | _stored_things(server, rows, terms)).items():
                if re.search(only, name):
                    figures[name] = _measure(server, make(), predict)
    return figures


def _predictions(rows):
    equal = pl.DataFrame([synthetic.row()]).sample(rows, with_replacement=True)
    to_small = "/predict?model=small"
    return {
        "Parquet of equal rows": lambda: Request(to_small, _parquet(equal.to_arrow())),
        "gzip of equal rows": lambda: Request(to_small, gzip.compress(equal.write_csv().encode())),
        "compressed Arrow": lambda: Request(to_small, equal.write_ipc_stream(None, compression="zstd").getvalue()),
        "delta-encoded text": lambda: Request(f"{to_small}&keep=note", _delta_text(), status=413),
        "Arrow with a long dictionary text": lambda: Request(f"{to_small}&keep=note", _shared_text(), status=413),
        "v2 tensor in JSON": lambda: Request("/v2/models/small/infer", _json_tensor(rows), JSON),
        "v2 tensor of bytes": lambda: _byte_tensor(rows),
        "short rows of long classes": lambda: Request("/predict?model=long-names", b"x0,x1,x2\n" + b"1,1,1\n" * 40_000),
        "long name in keep": lambda: _long_kept_name(),
        "JSON records": lambda: Request("/predict", _records(equal.head(rows // 7)), JSON),
        "options of many values": lambda: Request("/predict", _many_options(), JSON, 422),
        "v2 request of many faults": lambda: Request("/v2/models/small/infer", _many_inputs(), JSON, 400),
        "form of nested lists": lambda: _nested_form(),
        "v2 tensor of nested rows": lambda: Request("/v2/models/small/infer", _nested_tensor(), JSON),
        "Arrow of many batches": lambda: Request(to_small, _arrow(equal.head(3500).to_arrow(), max_chunksize=1)),
        "CSV of many columns": lambda: Request(to_small, _many_columns()),
        "records of many keys": lambda: Request("/predict", _many_keys(), JSON),
    }


def _stored_things(server, rows, terms):
    def newest_report():
        return server.client.get("/evaluations").json()["items"][0]["id"]

    million = min(rows, 1_000_000)
    wide_row = json.dumps({"model": "wide", "data": [synthetic.row(terms)]}).encode()
    with_interval = json.dumps({"model": "wide", "include": ["interval"], "data": [synthetic.row(terms)]}).encode()
    training = "/train?target=y&name=wide&estimator=bayesian_logistic"
    return {
        "many levels, unseen one": lambda: _unseen_level(server),
        "sample": lambda: Request("/sample", json.dumps({"model": "lda", "rows": million}).encode(), JSON),
        "out-of-fold rows": lambda: Request(
            "/cv?target=y&folds=2&out_of_fold=true",
            synthetic.csv(million),
            status=201,
            headers=("Idempotency-Key: cv",),
        ),
        "out-of-fold rows, read again": lambda: Request(f"/evaluations/{newest_report()}"),
        "out-of-fold rows, as a page": lambda: Request(f"/evaluations/{newest_report()}/report"),
        "wide model, training": lambda: Request(training, _parquet(synthetic.frame(500, terms).to_arrow()), status=201),
        "wide model, first prediction": lambda: Request("/predict", wide_row, JSON),
        "wide model, interval": lambda: Request("/predict", with_interval, JSON),
        "wide model, export": lambda: Request("/models/wide/export"),
        "wide model, import": lambda: Request("/models/import", (server.folder / "answer").read_bytes(), JSON, 201),
        "wide model, page": lambda: Request("/models/wide/report"),
    }


def _unseen_level(server, levels=300_000):
    table = synthetic.frame(2 * levels, 1).with_columns(x0=pl.format("level {}", pl.int_range(pl.len()) // 2))
    synthetic.train(
        server.client, "levels", table.write_csv(), estimator="naive_bayes", columns='{"x0": {"type": "category"}}'
    )
    server.client.get("/v2/models/levels/ready").raise_for_status()
    tensor = {"name": "x0", "datatype": "BYTES", "shape": [1], "data": ["another"]}
    return Request("/v2/models/levels/infer", json.dumps({"inputs": [tensor]}).encode(), JSON)


def _measure(server, request, predict):
    process = Path(f"/proc/{server.process.pid}")
    command = ["curl", "--silent", "--noproxy", "*", "--output", server.folder / "answer", server.url + request.path]
    command += ["--dump-header", server.folder / "head", "--header", "Expect:"]
    if request.body is not None:
        (server.folder / "body").write_bytes(request.body)
        command += ["--request", "POST", "--upload-file", server.folder / "body"]
    for header in (f"Content-Type: {request.media_type}", *request.headers):
        command += ["--header", header]
    subprocess.run(["sync", "--file-system", server.folder], check=True)  # not in the middle of the timings
    (process / "clear_refs").write_text("5")  # starts the peak afresh
    before = _peak_megabytes(process)
    waits = list(waits_during(command, predict))
    added = _peak_megabytes(process) - before
    status = int((server.folder / "head").read_text().split()[1])
    assert status == request.status, (request.path[:80], status, (server.folder / "answer").read_bytes()[:300])
    assert added < MAX_ADDED_MEGABYTES, (request.path[:80], added)
    return {
        "sent MB": round(len(request.body or b"") / 1e6, 2),
        "answer MB": round((server.folder / "answer").stat().st_size / 1e6),
        "added MB": round(added),
        "others' p99 ms": round(1000 * float(np.quantile(waits or [0], 0.99)), 1),
    }


def _peak_megabytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) * 1024 / 1e6


def _parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, compression="zstd", **options)
    return file.getvalue()


def _with_note(note):
    return pa.table({name: np.full(len(note), value) for name, value in synthetic.row().items()} | {"note": note})


def _delta_text():
    """600 MB of text, in which each cell is stored as its difference from the last."""
    note = pa.chunked_array([pa.array(["n" * 100_000] * 100)] * 60)
    return _parquet(_with_note(note), use_dictionary=False, column_encoding={"note": "DELTA_BYTE_ARRAY"})


def _shared_text():
    return _arrow(_with_note(pa.DictionaryArray.from_arrays(np.zeros(6000, np.int8), ["n" * 100_000])))


def _arrow(table, **options):
    stream = io.BytesIO()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table, **options)
    return stream.getvalue()


def _json_tensor(rows):
    tensor = {"name": "x", "datatype": "FP64", "shape": [rows, 3], "data": [0.25] * (3 * rows)}
    return json.dumps({"inputs": [tensor]}).encode()


def _nested_tensor():
    tensor = {"name": "x", "datatype": "FP64", "shape": [120_000, 3], "data": [[1, 1, 1]] * 120_000}
    return json.dumps({"inputs": [tensor]}, separators=(",", ":")).encode()


def _nested_form():
    form = httpx.Request("POST", "/", files={"model": (None, "small"), "keep": (None, json.dumps([[[]]] * 600_000))})
    return Request(
        "/predict", gzip.compress(form.read()), form.headers["Content-Type"], 422, ("Content-Encoding: gzip",)
    )


def _byte_tensor(rows):
    tensor = {"name": "x", "datatype": "UINT8", "shape": [rows, 3], "parameters": {"binary_data_size": 3 * rows}}
    head = json.dumps({"inputs": [tensor]}).encode()
    headers = (f"Inference-Header-Content-Length: {len(head)}", "Content-Encoding: gzip")
    return Request("/v2/models/small/infer", gzip.compress(head + bytes(3 * rows)), headers=headers)


def _long_kept_name():
    name = "k" * 20_000
    return Request(f"/predict?model=small&keep={name}", f"x0,x1,x2,{name}\n".encode() + b"1,1,1,1\n" * 10_000)


def _records(frame):
    return b'{"model": "small", "data": %b}' % frame.write_json().encode()


def _many_columns():
    return pl.DataFrame([synthetic.row(19_000)] * 5).write_csv().encode()


def _many_keys():
    records = [synthetic.row() | {f"only-here-{number}": 1} for number in range(3000)]
    return json.dumps({"model": "small", "data": records}).encode()


def _many_inputs():
    return json.dumps({"inputs": [1] * 300_000}).encode()


def _many_options():
    return json.dumps({"model": "small", "keep": [[]] * 1_000_000, "data": [synthetic.row()]}).encode()
