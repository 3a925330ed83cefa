"""The database stops answering, with its connections still open."""

import asyncio
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from threading import Thread

from sqlalchemy import make_url

from benchmarks.reliability import synthetic
from benchmarks.reliability.processes import Server, wait_for
from benchmarks.reliability.synthetic import predict, problem
from oddsmith.operations.aliases import set_alias
from oddsmith.operations.keys import Scope, create_key, revoke_key
from oddsmith.operations.store import Store
from oddsmith.settings import Settings

ADMIN_KEY = "a-key-for-these-checks"
CALLERS = 60
"""More than the server has threads."""


class Relay:
    """Passes bytes to Postgres until told to hang. It then takes and drops them, as a stuck proxy does."""

    def __init__(self, database_url):
        self._target = make_url(database_url)
        self._connections = 0
        self._hung_below = 0
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0))
        port = self._server.sockets[0].getsockname()[1]
        self.url = self._target.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
        Thread(target=self._loop.run_forever, daemon=True).start()

    def hang_open_connections(self):
        """For good. Later ones work."""
        self._hung_below = self._connections

    def hang_all(self):
        self._hung_below = float("inf")

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)

    async def _serve(self, from_client, to_client):
        number = self._connections
        self._connections += 1
        from_database, to_database = await asyncio.open_connection(self._target.host, self._target.port or 5432)
        await asyncio.gather(self._pass(number, from_client, to_database), self._pass(number, from_database, to_client))

    async def _pass(self, number, reader, writer):
        with closing(writer), suppress(ConnectionError):
            while received := await reader.read(65536):
                if number >= self._hung_below:
                    writer.write(received)


def check_hang(folder, database_url, timeout=3):
    """`timeout` is the server's, in seconds."""
    settings = {"api_key": ADMIN_KEY, "database_timeout_seconds": timeout}
    if database_url.startswith("sqlite"):
        with Server(folder, database_url=database_url, **settings) as server:
            return _hold_the_write_lock(server, make_url(database_url).database)
    with (
        closing(Relay(database_url)) as relay,
        Server(folder, database_url=relay.url, **settings) as server,
        Store(Settings(database_url=database_url, temp_dir=folder)) as other_replica,
    ):
        for _ in range(2):
            synthetic.train(server.client, "risk")
        set_alias(other_replica, "risk", "live", 1)
        return _hang_open_connections(server, relay, other_replica) | _hang_all(server, relay, other_replica)


def _hang_open_connections(server, relay, other_replica):
    id, key = create_key(other_replica.database, Scope.PREDICT)
    revoked = {"Authorization": f"Bearer {key}"}
    server.client.get("/metrics", headers=revoked).raise_for_status()
    assert _live_version(server) == "risk:1"
    relay.hang_open_connections()
    started = time.monotonic()
    set_alias(other_replica, "risk", "live", 2)
    revoke_key(other_replica.database, id)
    wait_for(lambda: _live_version(server) == "risk:2" and server.client.get("/v2", headers=revoked).status_code == 401)
    return {"seconds to follow past hung connections": _since(started)}


def _hang_all(server, relay, other_replica):
    client = server.client
    wait_for(lambda: client.get("/models").is_success)
    relay.hang_all()
    started = time.monotonic()
    set_alias(other_replica, "risk", "live", 1)
    with ThreadPoolExecutor(CALLERS) as threads:
        waiting = threads.map(lambda _: client.get("/models"), range(CALLERS))
        assert _live_version(server) == "risk:2"
        assert set(map(problem, waiting)) == {(503, "database_unavailable")}
    figures = {"seconds to refuse the first requests": _since(started)}

    refusals = [client.get("/models"), client.get("/health/ready"), predict(client, "uncached")]
    assert set(map(problem, refusals)) == {(503, "database_unavailable")}
    figures["ms to refuse later ones"] = round(1000 * sorted(each.elapsed for each in refusals)[1].total_seconds())
    hung_for = _since(started)
    assert server.metrics()["oddsmith_database_check_age_seconds",] >= hung_for - 0.1

    relay.hang_open_connections()
    started = time.monotonic()
    wait_for(lambda: client.get("/health/ready").is_success and _live_version(server) == "risk:1")
    return figures | {"seconds to recover": _since(started)}


def _hold_the_write_lock(server, path):
    """Writers wait or are refused, and readers go on."""
    client = server.client
    synthetic.train(client, "risk")
    with closing(sqlite3.connect(path, isolation_level=None)) as holder, ThreadPoolExecutor(CALLERS) as threads:
        holder.execute("BEGIN IMMEDIATE")
        moves = [threads.submit(client.put, "/models/risk/aliases/live", json={"version": 1}) for _ in range(CALLERS)]
        wait_for(lambda: sum(move.done() for move in moves) > CALLERS // 2, seconds=30)
        started = time.monotonic()
        for response in (client.get("/models"), client.get("/health/ready"), predict(client, "risk")):
            response.raise_for_status()
        seconds = _since(started)
        holder.execute("ROLLBACK")
        statuses = [move.result().status_code for move in moves]
    assert set(statuses) == {200, 503}
    return {"seconds for three reads": seconds, "writes done": statuses.count(200), "refused": statuses.count(503)}


def _live_version(server):
    return predict(server.client, "risk@live").json().get("model")


def _since(started):
    return round(time.monotonic() - started, 2)
