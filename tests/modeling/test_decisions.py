import numpy as np
import pytest

from oddsmith.errors import InvalidInput
from oddsmith.modeling.decisions import Decision, choose_decision

PAIR, TRIO = ["No", "Yes"], ["a", "b", "c"]


def decide(probabilities, classes=PAIR, positive=1, prior=None, **options):
    prior = np.full(len(classes), 1 / len(classes)) if prior is None else np.array(prior)
    with np.errstate(divide="ignore"):
        return Decision.parse(options).rule(classes, positive, prior).apply(np.log(probabilities))


def pairs(*positives):
    return [[1 - p, p] for p in positives]


def random_probabilities(classes, rows=300):
    return np.random.default_rng(0).dirichlet(np.ones(classes), rows)


@pytest.mark.parametrize("options", [{}, {"loss": "zero_one"}, {"costs": {}}])
@pytest.mark.parametrize("positive", [0, 1])
def test_a_tie_goes_to_the_positive_class(options, positive):
    assert decide(pairs(0.5, 0.2, 0.8), positive=positive, **options).chosen.tolist() == [positive, 0, 1]


def test_a_reported_probability_used_as_the_threshold_is_positive():
    given = pairs(*np.linspace(0.01, 0.99, 99))
    for row, reported in enumerate(decide(given).probabilities[:, 1]):
        assert decide(given, threshold=reported).chosen[row] == 1
        assert decide(given, threshold=np.nextafter(reported, 1)).chosen[row] == 0


def test_thresholds_of_0_and_1():
    assert decide(pairs(0, 0.5, 1), threshold=0).chosen.tolist() == [1, 1, 1]
    assert decide(pairs(0, 0.5, 1), threshold=1).chosen.tolist() == [0, 0, 1]


def test_below_the_threshold_the_likeliest_other_class_wins():
    given = [[0.5, 0.3, 0.2], [0.1, 0.6, 0.3], [0.1, 0.8, 0.1]]
    assert decide(given, TRIO, threshold=0.7).chosen.tolist() == [0, 2, 1]
    assert decide(given, TRIO).chosen.tolist() == [0, 1, 1]


def test_costs_give_the_least_expected_cost():
    given, matrix = random_probabilities(3), np.random.default_rng(1).uniform(-1, 9, (3, 3))
    costs = {actual: dict(zip(TRIO, row, strict=True)) for actual, row in zip(TRIO, matrix, strict=True)}
    outcome = decide(given, TRIO, None, costs=costs, reject_cost=3)
    risks = given @ matrix
    assert (outcome.chosen == risks.argmin(axis=1)).all()
    assert outcome.expected_cost == pytest.approx(risks.min(axis=1))
    assert (outcome.rejected == (risks.min(axis=1) > 3)).all()
    assert 0 < outcome.rejected.mean() < 1


def test_costs_left_out_are_0_when_right_and_1_when_wrong():
    outcome = decide(pairs(0.09, 0.11), costs={"Yes": {"No": 9}})
    assert outcome.chosen.tolist() == [0, 1]
    assert outcome.expected_cost == pytest.approx([0.81, 0.89])


@pytest.mark.parametrize(("classes", "actual", "predicted"), [([0, 1], 1, "0.0"), ([False, True], True, "FALSE")])
def test_costs_name_classes_in_any_spelling(classes, actual, predicted):
    assert decide(pairs(0.2), classes, costs={actual: {predicted: 9}}).chosen.tolist() == [1]


@pytest.mark.parametrize("options", [{"reject_cost": 0.2}, {"min_confidence": 0.8}])
def test_doubtful_rows_are_rejected(options):
    assert decide(pairs(0.1, 0.3, 0.7, 0.9), **options).rejected.tolist() == [False, True, True, False]


def test_squared_loss_gives_the_mean_and_absolute_the_median():
    classes, given = [1, 2, 4.5, 10], random_probabilities(4)
    values = np.array(classes)
    mean = decide(given, classes, None, loss="squared")
    assert mean.estimate == pytest.approx(given @ values)
    assert mean.expected_cost == pytest.approx(given @ values**2 - (given @ values) ** 2)
    assert (mean.chosen == np.abs(mean.estimate[:, None] - values).argmin(axis=1)).all()
    median = decide(given, classes, None, loss="absolute")
    risks = given @ np.abs(values[:, None] - values)
    assert (median.estimate == values[risks.argmin(axis=1)]).all()
    assert median.expected_cost == pytest.approx(risks.min(axis=1))


@pytest.mark.parametrize("population", [0.1, {"Yes": 0.1}, {"No": 0.9}, {"No": 0.9, "Yes": 0.1}])
def test_population_prior_is_bayes_rule(population):
    outcome = decide(pairs(0.4, 6 / 7, 1, 0), prior=[0.6, 0.4], population_prior=population)
    assert outcome.probabilities[:, 1] == pytest.approx([0.1, 0.5, 1, 0])


def test_a_request_replaces_the_stored_rule_but_keeps_its_population_prior():
    stored = Decision(costs={}, min_confidence=0.9, population_prior=0.1)
    assert choose_decision(None, stored) == stored
    assert choose_decision(Decision(threshold=0.2), stored).model_dump() == {"threshold": 0.2, "population_prior": 0.1}


@pytest.mark.parametrize(
    ("options", "classes", "words"),
    [
        ({"threshold": 0.3, "costs": {}}, PAIR, "not both"),
        ({"reject_cost": 0.3, "min_confidence": 0.7}, PAIR, "not both"),
        ({"threshold": 1.5}, PAIR, "threshold"),
        ({"treshold": 0.5}, PAIR, "Did you mean 'threshold'"),
        ({"threshold": 0.3}, TRIO, "positive class"),
        ({"costs": {"Yess": {"No": 1}}}, PAIR, "Did you mean 'Yes'"),
        ({"costs": {"1": {}, "1.0": {}}}, [0, 1], "twice"),
        ({"costs": {"Yes": {"No": 1e308}}}, PAIR, "costs"),
        ({"loss": "squared"}, PAIR, "numbers"),
        ({"population_prior": 0.2}, TRIO, "each of the 3"),
        ({"population_prior": {"No": 0.2, "Yes": 0.2}}, PAIR, "sum to 1"),
        ({"population_prior": {"a": 0.6, "b": 0.6}}, TRIO, "sum to 1"),
    ],
)
def test_a_decision_that_cannot_apply_says_why(options, classes, words):
    with pytest.raises(InvalidInput, match=words):
        Decision.parse(options).check(classes, 1 if len(classes) == 2 else None)


@pytest.mark.parametrize("percent", range(51, 100))
def test_rounding_breaks_no_tie(percent):
    high, low = percent / 100, (100 - percent) / 100
    assert not decide(pairs(high, low), min_confidence=high).rejected.any()
    assert not decide(pairs(high, low), reject_cost=low).rejected.any()
    assert decide(pairs(high, low), reject_cost=low - 1e-9).rejected.all()
    costs = {"No": {"Yes": percent}, "Yes": {"No": 100 - percent}}
    assert decide(pairs(high, high - 1e-9), costs=costs).chosen.tolist() == [1, 0]


def test_a_population_prior_may_be_listed_in_the_order_of_the_classes():
    assert decide(pairs(0.5), population_prior=[0.9, 0.1]).probabilities[0] == pytest.approx([0.9, 0.1])
    with pytest.raises(InvalidInput, match="each of the 2 classes"):
        decide(pairs(0.5), population_prior=[0.9])


@pytest.mark.parametrize(
    ("option", "given", "advice"),
    [("costs", [[0, 1], [5, 0]], "ACTUAL"), ("costs", {"fp": 1}, "ACTUAL"), ("population_prior", 5, "between 0 and 1")],
)
def test_a_misshapen_option_is_told_its_shape(option, given, advice):
    with pytest.raises(InvalidInput, match=f"^/{option}: Give .*{advice}"):
        Decision.parse({option: given})
