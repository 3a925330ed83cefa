"""Training and prediction agree across formats, in Python and through a real server."""

import gzip

import numpy as np
import pytest

import oddsmith
from oddsmith.errors import TableWarning
from oddsmith.tables import MEDIA_TYPES, Payload
from tests.tables.support import FILES, SOURCES, to_csv

RANDOM = np.random.default_rng(0)
COLUMNS = {
    "income": [None if row % 9 == 0 else round(RANDOM.normal(3000, 2000), 2) for row in range(80)],
    "zip": RANDOM.choice(["007", "07", "7"], 80).tolist(),
    "member": (RANDOM.random(80) < 0.5).tolist(),
    "opened": [f"2024-{month:02}-{RANDOM.integers(1, 29):02}" for month in RANDOM.integers(1, 13, 80)],
    "y": RANDOM.integers(0, 2, 80).tolist(),
}


@pytest.fixture(scope="module")
def model():
    return oddsmith.train(COLUMNS, target="y")


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_every_source_gives_the_same_model_and_predictions(source, model):
    assert oddsmith.train(source(COLUMNS), target="y").summary == model.summary
    assert model.predict(source(COLUMNS)).equals(model.predict(COLUMNS))


def test_a_german_export_gives_the_same_coefficients(model):
    german = COLUMNS | {
        "income": [cell and f"{cell:,.2f} €".translate(str.maketrans(",.", ".,")) for cell in COLUMNS["income"]],
        "opened": [".".join(reversed(cell.split("-"))) for cell in COLUMNS["opened"]],
    }
    export = Payload("Kredite;;;;\r\n".encode("utf-8-sig") + to_csv(german, delimiter=";"))
    trained = oddsmith.train(export, target="Y")
    assert trained.summary.coefficients == model.summary.coefficients
    assert "title_skipped" in [warning.code for warning in trained.summary.warnings]
    with pytest.warns(TableWarning, match="title"):
        assert trained.predict(COLUMNS).equals(model.predict(export))


@pytest.mark.parametrize("format", ["csv", "ndjson", "parquet", "arrow", "arrow_file", "xlsx"])
def test_every_body_gives_the_same_coefficients(format, model, server):
    headers = {"Content-Type": MEDIA_TYPES[format], "Content-Encoding": "gzip"}
    answer = server.client.post("/train?target=y", content=gzip.compress(FILES[format](COLUMNS)), headers=headers)
    assert answer.json()["coefficients"] == model.summary.model_dump(mode="json")["coefficients"]
