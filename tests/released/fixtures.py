"""What the tests of released files share with the script that writes those files."""

import csv
import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from pytest import approx

from benchmarks.reliability.processes import wait_for

FOLDER = Path(__file__).parent
# By default a server forgets old jobs and idempotency keys, and the fixtures only grow older.
KEEP_FOR_A_CENTURY = {"keep_jobs_hours": 876_000, "keep_idempotency_hours": 876_000}


def read_json(path):
    return json.loads(path.read_bytes())


def as_csv(records, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]), delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def answer_of(response):
    assert response.is_success, response.text
    return response.json()


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def send(client, path, table, options, headers=None):
    """Post a CSV's text as a form."""
    return client.post(path, files={"data": ("table.csv", table.encode())}, data=options, headers=headers)


def ended_job(client, location):
    def ended():
        job = answer_of(client.get(location))
        return job["status"] not in ("queued", "running") and job

    return wait_for(ended)


def run_on_sqlite(query, records):
    """The probability and label that an exported query gives each record."""
    names = ", ".join(f'"{name}"' for name in records[0])
    marks = ", ".join("?" for _ in records[0])
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE data (position, {names})")
        rows = [[position, *record.values()] for position, record in enumerate(records)]
        database.executemany(f"INSERT INTO data VALUES (?, {marks})", rows)
        scored = sorted(database.execute(query))
    return [{"probability": row[-2], "label": row[-1]} for row in scored]


def losses(released, today, tolerance=0, place=""):
    """Each part of a released JSON value that today's lacks or has changed. Today's objects may have more fields."""
    if isinstance(released, dict) and isinstance(today, dict):
        for name, value in released.items():
            if name in today:
                yield from losses(value, today[name], tolerance, f"{place}/{name}")
            else:
                yield f"{place}/{name} is gone"
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for position, value in enumerate(released):
            yield from losses(value, today[position], tolerance, f"{place}/{position}")
    elif not _same(released, today, tolerance):
        yield f"{place} was {released!r}, and is {today!r}"


def _same(released, today, tolerance):
    if isinstance(released, float) and type(today) in (int, float):
        return today == approx(released, rel=tolerance, abs=tolerance)
    # Python takes True for 1, but a label must keep its type.
    return type(released) is type(today) and released == today


def assert_kept(released, today, tolerance=0):
    lost = list(losses(released, today, tolerance))
    assert not lost, "\n".join(lost[:20])


def assert_model_kept(released, today):
    assert today["format_version"] >= released["format_version"]
    assert_kept(released | {"format_version": today["format_version"]}, today)
