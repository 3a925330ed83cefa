"""The synthetic data in OpenAPI's examples, which all succeed when they are run in order on a fresh server."""

import json
from typing import Any

from oddsmith.modeling.options import TrainOptions
from oddsmith.modeling.training import train
from oddsmith.tables import read_table

MODEL = "example"
"""Made by the example of /train."""
SMALLER_MODEL = "example-small"
"""Made by the example of /models/import, and nested in `MODEL`."""
GENERATIVE_MODEL = "example-generative"
"""Made by the example of /cv."""
ALIAS = "production"
TARGET = "default"

_COLUMNS = ["balance", "student", TARGET]
_ROWS = [
    (310, "No", "No"),
    (480, "Yes", "No"),
    (640, "No", "No"),
    (790, "Yes", "Yes"),
    (860, "Yes", "No"),
    (1020, "No", "Yes"),
    (1150, "No", "No"),
    (1290, "Yes", "No"),
    (1430, "No", "Yes"),
    (1570, "Yes", "Yes"),
    (1720, "No", "No"),
    (1980, "Yes", "Yes"),
]

TABLE: dict[str, Any] = {"columns": _COLUMNS, "data": [list(row) for row in _ROWS]}
TABLE_CSV = "".join(",".join(map(str, row)) + "\n" for row in [_COLUMNS, *_ROWS])
NEW_ROWS: list[dict[str, Any]] = [{"balance": 1900, "student": "No"}]


def model_file() -> dict[str, Any]:
    """Trained rather than written out, so that it keeps up with the file's format."""
    table = read_table([dict(zip(_COLUMNS, row, strict=True)) for row in _ROWS])
    return json.loads(train(table, TrainOptions(target=TARGET, features=["balance"])).to_json())
