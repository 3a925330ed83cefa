from pathlib import Path

import pytest

import oddsmith


@pytest.fixture(scope="session")
def loans():
    return Path(__file__).parents[2] / "examples" / "loans.csv"


@pytest.fixture(scope="module")
def remote(server):
    with oddsmith.Client(server.url, key="") as client:
        yield client


@pytest.fixture(scope="module")
def risk(remote, loans):
    return remote.train(loans, target="default")


@pytest.fixture
def record():
    return {"age": 30, "income": 28_000, "balance": 1900.5, "student": "No", "region": "south"}
