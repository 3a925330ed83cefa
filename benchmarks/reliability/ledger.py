"""Writes of every kind, with a record of what was acknowledged, to hold against the store afterwards."""

import itertools
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from threading import Event

import httpx
import sqlalchemy as sa

from benchmarks.reliability import synthetic
from benchmarks.reliability.processes import wait_for
from oddsmith.storage.database import Database
from oddsmith.storage.schema import chunks, uploads

TRY_LATER = (429, 503)


class Ledger:
    def __init__(self, client):
        self._small, self._large = synthetic.csv(), synthetic.csv(rows=45_000)
        self._serials = itertools.count()
        self._unanswered = []
        self.acknowledged = {}
        self.jobs = {}
        self.trainings = self.alias_moves = 0
        self._alias_could_be = {1}
        synthetic.train(client, "base")
        synthetic.train(client, "base")
        client.put("/models/base/aliases/live", json={"version": 1}).raise_for_status()

    @contextmanager
    def writing(self, client):
        """Keep writing, from several threads, until the block ends."""
        stop = Event()

        def repeat(write, pause):
            while not stop.is_set():
                with suppress(httpx.TransportError):
                    write(client)
                stop.wait(pause)

        writes = {self._train: 0.02, self._evaluate: 0.05, self._move_alias: 0.02, self._store: 1, self._submit: 1}
        with ThreadPoolExecutor(len(writes)) as threads:
            running = [threads.submit(repeat, write, pause) for write, pause in writes.items()]
            try:
                yield
            finally:
                stop.set()
        for thread in running:
            thread.result()

    def audit(self, client, database_url):
        """Retry what got no answer, then check that nothing is lost, doubled or half-written."""
        retried = len(self._unanswered)
        wait_for(lambda: self._retry(client), seconds=600)
        for location, answer in self.acknowledged.items():
            assert client.get(location).json() == answer, location
        for id, name in self.jobs.items():
            job = synthetic.ended_job(client, id)
            assert (job["status"], job.get("result", {}).get("model")) == ("succeeded", f"{name}:1"), job
        self._audit_counts(client)
        self._audit_alias(client)
        _audit_uploads(client, database_url)
        return {
            "acknowledged writes": len(self.acknowledged) + self.alias_moves,
            "jobs": len(self.jobs),
            "retried": retried,
            "lost, doubled or half-written": 0,
        }

    def _retry(self, client):
        """Whether all is answered now. A full queue of jobs may need several rounds."""
        unanswered, self._unanswered = self._unanswered, []
        for request in unanswered:
            self._send(client, *request)
        return not self._unanswered

    def _audit_counts(self, client):
        models = list(synthetic.all_items(client, "/models"))
        expected = Counter({"base": 2, "trained": self.trainings} | dict.fromkeys(self.jobs.values(), 1))
        assert Counter(model["name"] for model in models) == expected
        for model in models:
            synthetic.predict(client, model["model"]).raise_for_status()
        for path in ("/evaluations", "/datasets"):
            listed = {f"{path}/{item['id']}" for item in synthetic.all_items(client, path)}
            assert listed == {location for location in self.acknowledged if location.startswith(path)}

    def _audit_alias(self, client):
        moves = list(synthetic.all_items(client, "/models/base/aliases/live/history"))
        version = client.get("/models/base/aliases/live").json()["version"]
        assert version in self._alias_could_be
        assert [version] + [move["previous"] for move in moves] == [move["version"] for move in moves] + [None]

    def _train(self, client):
        self.trainings += 1
        self._send(client, next(self._serials), "/train", self._small, {}, {"target": "y", "name": "trained"})

    def _evaluate(self, client):
        self._send(client, next(self._serials), "/evaluate", self._small, {}, {"model": "base:1"})

    def _store(self, client):
        self._send(client, next(self._serials), "/datasets", self._large, {}, {})

    def _submit(self, client):
        serial = next(self._serials)
        self._send(client, serial, "/train", self._large, synthetic.AS_JOB, {"target": "y", "name": f"job-{serial}"})

    def _move_alias(self, client):
        version = 1 + next(self._serials) % 2
        self._alias_could_be.add(version)
        response = client.put("/models/base/aliases/live", json={"version": version})
        if response.status_code not in TRY_LATER:
            self._alias_could_be = {response.raise_for_status().json()["version"]}
            self.alias_moves += 1

    def _send(self, client, *request):
        key, path, table, headers, options = request
        self._unanswered.append(request)
        response = synthetic.post_table(client, path, table, headers | {"Idempotency-Key": str(key)}, **options)
        if response.status_code in TRY_LATER:
            return
        answer = response.raise_for_status().json()
        self._unanswered.remove(request)
        if response.status_code == 202:
            self.jobs[answer["id"]] = options["name"]
        else:
            self.acknowledged[response.headers["Location"]] = answer


def _audit_uploads(client, database_url):
    """The only rows left are those of datasets, and each is whole."""
    sizes = sa.select(uploads.c.id, sa.func.sum(sa.func.length(chunks.c.content))).outerjoin(chunks)
    with closing(Database(database_url)) as database, database.read() as connection:
        stored = dict(connection.execute(sizes.group_by(uploads.c.id)).all())
    assert stored == {dataset["id"]: dataset["bytes"] for dataset in synthetic.all_items(client, "/datasets")}
