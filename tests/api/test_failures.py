"""Failures that no route expects."""

import io
import socket
import sqlite3
from contextlib import closing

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
    with socket.create_connection(("127.0.0.1", capped.port)) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2000000\r\n\r\nx,y\n".encode())
    wait_for(lambda: capped.metrics().get(("oddsmith_requests_total", *sorted([path, "499", "POST"]))) == 1, seconds=10)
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
    faulty = capped.client.post("/predict", json=record | {"keep": [[]] * 10_000})
    assert problem(faulty) == (422, "invalid_option")
    assert faulty.json()["errors"][0]["pointer"] == "/keep/0"
    assert problem(capped.client.post("/predict", json=record | {"keep": ["k" * 5_000_000]})) == (
        413,
        "options_too_large",
    )
