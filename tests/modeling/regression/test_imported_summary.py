"""A model file whose summary disagrees with its scorer is refused."""

import json

import pytest

import oddsmith
from oddsmith.errors import InvalidInput
from oddsmith.modeling.model import Model
from tests.modeling.regression.tables import D, mixed


def edited(model, edit):
    document = json.loads(model.to_json())
    edit(document)
    return json.dumps(document)


def scale(field, row=1, table=lambda summary: summary):
    def edit(document):
        table(document["summary"])["coefficients"][row][field] *= 1.01

    return edit


EDITS = {
    **{field: scale(field) for field in ("estimate", "std_error", "z", "p_value", "ci_low", "odds_ratio")},
    "intercept": scale("estimate", 0),
    "complete rows": scale("estimate", table=lambda summary: summary["complete_rows"]),
    "slope": lambda document: document["scorer"]["score"]["slopes"][0].__setitem__(0, 0),
    "term": lambda document: document["summary"]["coefficients"][1].update(term="b"),
    "null": lambda document: document["summary"]["coefficients"][1].update(estimate=None),
    "row left out": lambda document: document["summary"]["coefficients"].pop(1),
    "no rows": lambda document: document["summary"].pop("coefficients"),
    "kind": lambda document: document["summary"]["estimator"].update(kind="probit"),
    "levels": lambda document: document["summary"]["features"][2]["levels"].reverse(),
}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_file_is_refused_on_import_and_still_opens_from_a_store(edit, classes):
    table = mixed(classes=classes)
    table.loc[:3, "b"] = None
    text = edited(oddsmith.train(table, target="y"), EDITS[edit])
    with pytest.raises(InvalidInput, match="summary disagrees") as caught:
        Model.from_json(text)
    assert caught.value.code == "invalid_model"
    assert Model.from_store(text).summary.target == "y"


def test_the_positive_class_cannot_be_swapped():
    with pytest.raises(InvalidInput, match="positive class"):
        Model.from_json(edited(oddsmith.train(D, target="y"), lambda document: document["summary"].update(positive=0)))


@pytest.mark.parametrize("x", [D["x"] * 1e200, D["x"] * 1e-200, D["x"] + 1.7e12])
@pytest.mark.parametrize(
    "estimator", ["logistic", "bayesian_logistic", {"kind": "softmax", "penalty": "normal"}], ids=str
)
def test_extreme_units_are_no_disagreement(x, estimator):
    model = oddsmith.train(D | {"x": x, "twice": 2 * x}, target="y", features=["x", "twice"], estimator=estimator)
    assert Model.from_json(model.to_json()).summary == model.summary
