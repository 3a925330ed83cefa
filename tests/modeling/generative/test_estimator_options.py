import pytest

import oddsmith
from oddsmith.errors import InvalidInput

TABLE = {"x": [0, 1, 1, 0, 1, 0, 1, 1], "y": [0, 0, 1, 0, 1, 0, 1, 1]}


@pytest.mark.parametrize("option", ["feature_prior", "class_prior"])
@pytest.mark.parametrize(("kind", "prior"), [("beta", {"alpha": 3, "beta": 2}), ("dirichlet", {"alpha": 3})])
def test_a_prior_is_known_by_its_figures(option, kind, prior):
    bare, named = (
        oddsmith.train(TABLE, target="y", estimator={"kind": "naive_bayes", option: given}).summary
        for given in (prior, {"kind": kind, **prior})
    )
    assert (bare.estimator, bare.parameters) == (named.estimator, named.parameters)


@pytest.mark.parametrize(
    ("kind", "option", "given", "advice"),
    [
        ("lda", "priors", "uniform", "for each class"),
        ("lda", "shrinkage", 7, "from 0 to 1"),
        ("qda", "shrinkage", {"0": 7}, "one for each class"),
        ("naive_bayes", "feature_prior", [2, 2], "dirichlet"),
        ("naive_bayes", "class_prior", [0.5, 0.5], "`priors`"),
    ],
)
def test_a_misshapen_option_is_told_its_shape(kind, option, given, advice):
    with pytest.raises(InvalidInput, match=f"/{option}: Give .*{advice}"):
        oddsmith.train(TABLE, target="y", estimator={"kind": kind, option: given})
