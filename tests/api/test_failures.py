"""Failures that no route expects."""

import io
import json
import os
import select
import socket
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.reliability import synthetic
from benchmarks.reliability.processes import Server, wait_for
from benchmarks.reliability.synthetic import post_table, predict, problem


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("capped"), memory_bytes=400 * 1024**2, max_rows=100_000) as server:
        synthetic.train(server.client, "risk")
        yield server


def test_an_unhandled_error_is_a_problem_and_its_place_is_logged(start_server, tmp_path):
    server = start_server()
    synthetic.train(server.client, "risk")
    database = tmp_path / "models_store" / "oddsmith.db"
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE models SET headline = 'private'")
    response = server.client.get("/models")
    assert problem(response) == (500, "internal_error")
    server.wait_for_log("JSONDecodeError")
    assert "private" not in server.log
    assert server.metrics()["oddsmith_requests_total", "/models", "500", "GET"] == 1

    predict(server.client, "risk").raise_for_status()
    database.rename(tmp_path / "moved.db")
    for response in (server.client.get("/health/ready"), post_table(server.client, "/train", target="y")):
        assert problem(response) == (503, "database_unavailable")
        assert "replaced" in response.json()["detail"]
    assert predict(server.client, "risk").status_code == 200


@pytest.mark.parametrize("path", ["/train", "/datasets", "/forms/train", "/predict", "/sample"])
def test_a_client_that_leaves_during_an_upload_is_a_499(capped, path):
    counted = ("oddsmith_requests_total", path, "499", "POST")
    before = capped.metrics().get(counted, 0)
    with socket.create_connection(("127.0.0.1", capped.port)) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2000000\r\n\r\nx,y\n".encode())
    wait_for(lambda: capped.metrics().get(counted) == before + 1, seconds=10)
    assert not [key for key in capped.metrics() if "500" in key]


def parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, compression="zstd", **options)
    return file.getvalue()


def test_a_small_file_that_expands_is_stopped_at_the_cap_on_memory(capped):
    notes = pa.chunked_array([pa.array(["n" * 100_000] * 100)] * 120)
    columns = {name: np.zeros(len(notes)) for name in ("x0", "x1", "x2", "y")} | {"note": notes}
    content = parquet(columns, use_dictionary=False, column_encoding={"note": "DELTA_BYTE_ARRAY"})
    assert len(content) < 100_000
    for path, options in (("/predict", {"model": "risk"}), ("/datasets", {})):
        response = post_table(capped.client, path, content, **options)
        assert problem(response) == (413, "out_of_memory")
        assert "ODDSMITH_MEMORY_BYTES" in response.json()["detail"]
    assert synthetic.train(capped.client, "after")["version"] == 1


def test_a_footer_that_understates_the_rows_gets_none_past_the_limit(capped):
    def varint(count):
        zigzag = 2 * count
        return bytes([zigzag & 127 | 128, zigzag >> 7 & 127 | 128, zigzag >> 14])

    content = parquet({name: np.zeros(500_000) for name in ("x0", "x1", "x2")})
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    forged = content[:footer] + content[footer:].replace(varint(500_000), varint(10_000))
    assert pq.ParquetFile(io.BytesIO(forged)).metadata.num_rows == 10_000
    response = post_table(capped.client, "/predict", forged, model="risk")
    assert response.status_code in (413, 422) or len(response.json()["predictions"]) == 10_000


def test_long_options_are_checked_as_short_ones_are(capped):
    record = {"model": "risk", "data": [synthetic.row()]}
    kept = ["x0"] * 5000
    assert capped.client.post("/predict", json=record | {"keep": kept}).status_code == 200
    form = {"files": {"data": synthetic.csv()}, "data": {"model": "risk", "keep": json.dumps(kept)}}
    assert "x0" in capped.client.post("/predict", **form).json()["predictions"][0]
    faulty = capped.client.post("/predict", json=record | {"keep": [[]] * 10_000})
    assert problem(faulty) == (422, "invalid_option")
    assert faulty.json()["errors"][0]["pointer"] == "/keep/0"
    assert problem(capped.client.post("/predict", json=record | {"keep": ["k" * 5_000_000]})) == (
        413,
        "options_too_large",
    )


def test_a_client_that_leaves_during_a_large_answer_is_a_499_and_its_file_is_closed(capped):
    with capped.client.stream("POST", "/predict?model=risk", content=b"x0,x1,x2\n" + b"1,1,1\n" * 100_000) as answer:
        assert int(answer.headers["Content-Length"]) > 15_000_000
        left_before = capped.metrics().get(("oddsmith_requests_total", "/predict", "499", "POST"), 0)
    wait_for(
        lambda: capped.metrics().get(("oddsmith_requests_total", "/predict", "499", "POST")) == left_before + 1,
        seconds=10,
    )
    descriptors = Path(f"/proc/{capped.process.pid}/fd")
    wait_for(lambda: not any("(deleted)" in os.path.realpath(each) for each in descriptors.glob("*")), seconds=10)


@pytest.mark.skipif(sys.platform != "linux", reason="It watches a child's pipe through /proc.")
def test_pages_do_not_wait_behind_fits_and_a_shutdown_refuses_what_it_cuts_short(start_server):
    server = start_server(max_running_requests=1, shutdown_seconds=1)
    synthetic.train(server.client, "risk")
    [child] = server.freeze_children()
    with ThreadPoolExecutor(1) as thread, Path(f"/proc/{child.pid}/fd/0").open("rb") as tasks:
        # Larger than a pipe holds, so that the child which hangs has not even taken the task.
        hanging = thread.submit(post_table, server.client, "/train", synthetic.csv(rows=5000), target="y")
        assert select.select([tasks], [], [], 60)[0]
        assert server.client.get("/models/risk/export?format=sql").status_code == 200
        assert server.stop() == 0
        assert problem(hanging.result()) == (503, "shutting_down")
