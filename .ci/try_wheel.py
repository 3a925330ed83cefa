"""Serve, train, predict and draw a report with nothing but the installed wheel and loans.csv."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

import oddsmith

with socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]
url = f"http://127.0.0.1:{port}"

with subprocess.Popen([Path(sys.executable).with_name("oddsmith"), "serve", "--port", str(port)]) as server:
    try:
        for _ in range(300):
            try:
                httpx.get(f"{url}/health/ready").raise_for_status()
                break
            except httpx.HTTPError:
                time.sleep(0.1)
        client = oddsmith.Client(url)
        client.train("loans.csv", target="default", name="risk")
        served = client.predict("risk", "loans.csv")["probability"]
        local = oddsmith.train("loans.csv", target="default").predict("loans.csv")["probability"]
        assert (served - local).abs().max() < 1e-12
        for page in ("/", "/docs", "/models/risk/report"):
            httpx.get(url + page, timeout=60).raise_for_status()
    finally:
        server.terminate()
print("The wheel trains, predicts and reports.")
