"""Uploads that trickle keep nobody out, and are given up."""

import select
import socket
import time
from contextlib import ExitStack

from benchmarks.reliability import synthetic
from benchmarks.reliability.processes import Server

STARTS = [
    b"POST /train?target=y HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10000000\r\n\r\n",
    b"POST /predict?model=risk HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10000000\r\n\r\n",
    b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 1000\r\n\r\n",
]


def check_slow_uploads(folder, database_url, uploads=210, silence=60):
    """Each upload sends a byte every third of the `silence` that the server allows."""
    with Server(folder, database_url=database_url, max_silence_seconds=silence) as server, ExitStack() as stack:
        synthetic.train(server.client, "risk")
        large = synthetic.csv(rows=20_000)
        trickling = [stack.enter_context(socket.create_connection(("127.0.0.1", server.port))) for _ in range(uploads)]
        started = time.monotonic()
        for number, connection in enumerate(trickling):
            connection.sendall(STARTS[number % len(STARTS)])
        synthetic.train(server.client, "risk", large)
        synthetic.post_table(server.client, "/predict", large, model="risk").raise_for_status()
        for _ in range(6):
            for connection in select.select(trickling, [], [], 0)[0]:
                assert connection.recv(12) == b"HTTP/1.1 400"
                trickling.remove(connection)
            if not trickling:
                break
            for connection in trickling:
                connection.sendall(b"1")
            select.select(trickling, [], [], silence / 3)
            time.sleep(0.1)  # the others end within a moment of the first
        assert not trickling
    return {
        "uploads": uploads,
        "others refused": 0,
        "seconds until all were given up": round(time.monotonic() - started),
    }
