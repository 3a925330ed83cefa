import pytest

import oddsmith
from oddsmith.errors import InvalidInput
from oddsmith.modeling.options import TrainOptions


@pytest.mark.parametrize(
    ("options", "pointer", "hint"),
    [
        ({"wieghts": "w"}, "", "Did you mean 'weights'?"),
        ({"penalty": "l2"}, "", "It goes inside `estimator`."),
        ({"threshold": 0.3}, "", "It goes inside `decision`."),
        ({"vif": True}, "", "It is a value of `include`."),
        ({"estimator": {"kind": "logistic", "penality": "none"}}, "/estimator", "Did you mean 'penalty'?"),
        ({"estimator": {"kind": "lda", "unlabeled": "use"}}, "/estimator", "It goes at the top level."),
        ({"estimator": {"kind": "qda", "reg_param": 1}}, "/estimator", "The options here are kind, priors, shrinkage."),
        ({"estimator": {"kind": "probit", "penalty": {"kind": "l2", "folds": 1}}}, "/estimator/penalty/folds", "2"),
        ({"interactions": [["a", "b"], ["a"]]}, "/interactions/1", "at least 2"),
        ({"target": None}, "/target", "required"),
    ],
)
def test_a_faulty_option_is_located_and_explained(options, pointer, hint):
    with pytest.raises(InvalidInput) as caught:
        TrainOptions.parse({"target": "y"} | options)
    assert caught.value.places[0]["pointer"] == pointer
    assert hint in caught.value.detail


def test_a_lone_name_stands_for_its_list_or_object():
    short = TrainOptions.parse({"target": "y", "features": "a", "include": "vif", "select": "bic"})
    full = {"target": "y", "features": ["a"], "include": ["vif"], "select": {"criterion": "bic"}}
    assert short == TrainOptions.parse(full)


def test_scores_are_evaluated_from_a_table_alone():
    table = {"y": [0, 0, 1, 1], "p": [0.1, 0.6, 0.4, 0.9]}
    assert oddsmith.evaluate(table, target="y", scores="p").metrics["roc_auc"] == 0.75
