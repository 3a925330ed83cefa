"""What a model takes: reading its inputs from a table, and describing them."""

from typing import Any

import numpy as np

from oddsmith.modeling.model import Model
from oddsmith.modeling.prediction.remarks import refusal, remark_on_failures, remark_on_logarithm
from oddsmith.stats.arrays import Floats
from oddsmith.tables import Columns, Feature, Table, level_codes, read_features

JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}


def read_inputs(model: Model, table: Table, *, skip_bad_rows: bool = False) -> tuple[Columns, dict[int, str]]:
    """The model's inputs, and an error for each skipped row (from 0)."""
    columns, errors = read_features(table, model.inputs, others=model.other_columns, skip_bad_rows=skip_bad_rows)
    for position in model.scorer.positive_inputs():
        for remark, rows in remark_on_logarithm(model.inputs[position], columns.values[position]).items():
            if not skip_bad_rows:
                raise refusal(table, remark, rows)
            errors = dict.fromkeys(rows.tolist(), f"{remark.finding}.") | errors
    return columns, errors


def check_scored(table: Table, columns: Columns, log_probabilities: Floats) -> None:
    """Refuse the table if scoring its `columns`, under `np.errstate(all="ignore")`, left a row with NaN."""
    if np.isnan(log_probabilities).any():
        numbers = [feature for feature in columns.features if feature.type != "category"]
        remarks = remark_on_failures(numbers, columns.block(0, columns.rows).numbers, log_probabilities)
        raise refusal(table, *next(iter(remarks.items())))


def input_schema(model: Model, title: str) -> dict[str, Any]:
    """The JSON Schema of one clean record. /predict also takes other spellings, and unseen levels."""
    properties = {feature.name: _cell_schema(feature) for feature in model.inputs}
    for position in model.scorer.positive_inputs():
        properties[model.inputs[position].name]["exclusiveMinimum"] = 0
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": title,
        "type": "object",
        "properties": properties,
        "required": [feature.name for feature in model.inputs if not feature.missing],
    }


def _cell_schema(feature: Feature) -> dict[str, Any]:
    if feature.type == "category":
        levels = level_codes(feature)[0]
        return {"type": [*dict.fromkeys(JSON_TYPES[type(level)] for level in levels), "null"], "enum": [*levels, None]}
    if feature.type == "date":
        return {"type": ["string", "null"], "anyOf": [{"format": "date"}, {"format": "date-time"}]}
    if feature.spelling.clock:
        return {"type": ["number", "string", "null"], "description": "Seconds, or a time such as 08:30."}
    return {"type": ["number", "null"]}
