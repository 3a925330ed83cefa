"""Synthetic tables, and the requests that the checks make with them."""

import numpy as np
import polars as pl

from benchmarks.reliability.processes import wait_for

CSV = {"Content-Type": "text/csv"}
AS_JOB = {"Prefer": "respond-async"}


def frame(rows=200, columns=3, seed=0):
    """Normal columns x0, x1, ... and a target y of 0 and 1 that depends on them."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns))
    y = random.random(rows) < 1 / (1 + np.exp(-x @ random.normal(size=columns) / np.sqrt(columns)))
    return pl.DataFrame({f"x{j}": x[:, j] for j in range(columns)} | {"y": y.astype(int)})


def csv(rows=200, columns=3, seed=0):
    return frame(rows, columns, seed).write_csv().encode()


def row(columns=3):
    return {f"x{j}": 0.25 for j in range(columns)}


def post_table(client, path, table=None, headers=None, **options):
    return client.post(path, content=csv() if table is None else table, params=options, headers=CSV | (headers or {}))


def train(client, name, table=None, **options):
    return post_table(client, "/train", table, target="y", name=name, **options).raise_for_status().json()


def predict(client, model):
    return client.post("/predict", json={"model": model, "data": [row()]})


def submit(client, name, table=None):
    """The id of a new job that trains."""
    return post_table(client, "/train", table, AS_JOB, target="y", name=name).raise_for_status().json()["id"]


def problem(response):
    """The status and code of an answer that must be a well-formed problem."""
    assert response.headers["Content-Type"] == "application/problem+json", response.text
    body = response.json()
    assert body["status"] == response.status_code
    assert body["detail"]
    return response.status_code, body["code"]


def all_items(client, path):
    page = {"items": [], "next": ""}
    while page["next"] is not None:
        page = client.get(path, params={"cursor": page["next"]}).raise_for_status().json()
        yield from page["items"]


def ended_job(client, id):
    """The job, once it has ended."""

    def ended():
        job = client.get(f"/jobs/{id}").raise_for_status().json()
        return job["status"] not in ("queued", "running") and job

    return wait_for(ended)
