"""Schemathesis' requests get no 500, and no answer outside the OpenAPI schema."""

import itertools
import subprocess
import sys

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.reliability.processes import Server

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def check_fuzzing(folder, database_url, requests=10_000, examples=60, phases="examples,coverage,fuzzing"):
    """Run with one seed after another, until so many requests have been answered."""
    with Server(folder, database_url=database_url) as server:
        for seed in itertools.count():
            options = ["--checks", CHECKS, "--phases", phases, "--max-examples", str(examples), "--seed", str(seed)]
            command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options]
            quiet = ["--suppress-health-check", "all", "--warnings", "off", "--generation-database", "none"]
            run = subprocess.run([*command, *quiet], cwd=folder, capture_output=True, text=True, timeout=3600)
            assert run.returncode == 0, run.stdout + run.stderr
            answered = _answers_by_class(server.client)
            if sum(answered.values()) >= requests:
                break
    assert not answered.get("5xx")
    return {"requests": sum(answered.values()), **answered, "failures": 0}


def _answers_by_class(client):
    counts = {}
    for family in text_string_to_metric_families(client.get("/metrics").text):
        for sample in family.samples if family.name == "oddsmith_requests" else ():
            key = f"{sample.labels['status'][0]}xx"
            counts[key] = counts.get(key, 0) + int(sample.value)
    return dict(sorted(counts.items()))
