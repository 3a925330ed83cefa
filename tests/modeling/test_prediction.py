import json

import jsonschema
import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from polars.testing import assert_frame_equal
from scipy.special import expit, logit

import oddsmith
from oddsmith.errors import InvalidInput, TooLarge
from oddsmith.limits import Limits
from oddsmith.modeling.prediction import PredictionList, PredictOptions, input_schema, predict
from oddsmith.tables import read_table

ROW = {"x": 0.5, "size": 2.0, "g": "b"}
EVERYTHING = ["interval", "contributions"]


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    x, size, g = random.normal(size=400), random.lognormal(size=400), random.choice(["a", "b", "c"], 400)
    score = 3 * x + np.log(size) + (g == "b") + random.logistic(size=400)
    y, grade = np.where(score > 1, "Yes", "No"), np.digitize(score, [-1, 2]) + 1
    return pl.DataFrame({"x": x, "size": size, "g": g, "y": y, "grade": grade})


def fit(table, target="y", **options):
    return oddsmith.train(table, target=target, **{"features": list(ROW), **options})


@pytest.fixture(scope="module")
def binary(table):
    return fit(table)


@pytest.fixture(scope="module")
def graded(table):
    return fit(table, "grade")


def answer(model, source, **options):
    """The JSON answer, which must be strict JSON that its schema gives back unchanged."""
    parsed = PredictOptions.parse(options)
    text = predict(model, read_table(source, parsed), parsed).to_json("m:1")
    document = json.loads(text, parse_constant=pytest.fail)
    assert PredictionList.model_validate(document).model_dump(exclude_unset=True).keys() == document.keys()
    return document


def records(model, source, **options):
    return answer(model, source, **options)["predictions"]


def test_figures_and_intervals_match_statsmodels(table, binary):
    frame = table.with_columns(pl.col("y").eq("Yes").cast(int)).to_pandas()
    expected = smf.logit("y ~ x + size + g", frame).fit(disp=0).get_prediction(frame).summary_frame()
    got, p = binary.predict(table, include=["interval"]), expected["predicted"].to_numpy()
    assert got["probability"].to_numpy() == pytest.approx(p, abs=1e-7)
    assert got["probability_No"].to_numpy() == pytest.approx(1 - p, abs=1e-7)
    assert got["odds"].log().to_numpy() == pytest.approx(got["log_odds"].to_numpy())
    assert expit(got["log_odds"].to_numpy()) == pytest.approx(p, abs=1e-7)
    assert got["interval_low"].to_numpy() == pytest.approx(expected["ci_lower"].to_numpy(), abs=1e-6)
    assert got["interval_high"].to_numpy() == pytest.approx(expected["ci_upper"].to_numpy(), abs=1e-6)
    assert got["label"].to_list() == np.where(p >= 0.5, "Yes", "No").tolist()


def test_the_plain_answer(binary):
    document = answer(binary, [ROW])
    assert list(document.pop("predictions")[0]) == ["label", "probability", "odds", "log_odds", "probabilities"]
    assert document == {"model": "m:1", "positive": "Yes", "decision": {"threshold": 0.5}}


@pytest.mark.parametrize(("positive", "pick"), [(None, max), (2, lambda values: list(values)[1])])
def test_with_more_classes_the_odds_are_the_positive_or_likeliest_ones(table, positive, pick):
    for row in records(fit(table, "grade", positive=positive), table[:30]):
        assert row["label"] == int(max(row["probabilities"], key=row["probabilities"].get))
        assert row["probability"] == pick(row["probabilities"].values())
        assert row["log_odds"] == pytest.approx(logit(row["probability"]))


@pytest.mark.parametrize("name", ["binary", "graded"])
def test_log_odds_stay_exact_where_the_probability_rounds_to_1(request, name):
    near, far = records(request.getfixturevalue(name), [ROW | {"x": 100}, ROW | {"x": 1e6}])
    assert near["probability"] == far["probability"] == 1
    assert near["odds"] == pytest.approx(np.exp(near["log_odds"]))
    assert far["odds"] is None
    assert far["log_odds"] == pytest.approx(near["log_odds"] * 1e4, rel=0.05)
    assert request.getfixturevalue(name).predict([ROW | {"x": 1e6}])["odds"].to_list() == [None]


@pytest.mark.parametrize("name", ["binary", "graded"])
def test_a_row_has_the_same_bits_alone_as_among_many_blocks(request, table, name):
    model = request.getfixturevalue(name)
    options = {"include": EVERYTHING, "keep": ["x"], "bad_rows": "skip"}
    few = [*table.select(*ROW).head(6).to_dicts(), ROW | {"x": None, "g": "new"}, ROW | {"g": None}, ROW | {"g": []}]
    alone = [records(model, [row], **options)[0] for row in few]
    assert records(model, few * 1000, **options) == alone * 1000
    whole = model.predict(few * 5000, **options)
    assert_frame_equal(whole.tail(len(few)), model.predict(few, **options), check_exact=True)
    assert whole["probability"].to_list() == [row["probability"] for row in alone] * 5000


def test_nulls_and_unseen_levels_are_scored_as_the_average_with_a_note(table, binary):
    null, mean, unseen, clean = records(
        binary, [ROW | {"x": None}, ROW | {"x": table["x"].mean()}, ROW | {"g": "z"}, ROW]
    )
    assert null["probability"] == pytest.approx(mean["probability"])
    assert null["notes"] == ["'x' is missing; scored as the training average."]
    average = binary.predict(table.select("g", x=0.5, size=2.0))["log_odds"].mean()
    assert unseen["log_odds"] == pytest.approx(average)
    assert "'g' has a level that training did not see" in unseen["notes"][0]
    assert "notes" not in clean
    frame = binary.predict([ROW, ROW | {"x": None, "g": "z"}])
    assert frame["notes"].to_list() == [None, f"{unseen['notes'][0]} {null['notes'][0]}"]


def test_a_column_may_be_absent_only_if_training_had_gaps_in_it(table, binary):
    row = {"size": 2.0, "g": "b"}
    with pytest.raises(InvalidInput, match="'x'"):
        binary.predict([ROW, row])
    gappy = fit(table.with_columns(x=pl.when(pl.int_range(400) % 7 > 0).then("x")))
    assert records(gappy, [row])[0]["notes"] == ["'x' is missing; scored as missing cells were in training."]


@pytest.mark.parametrize(
    ("cell", "options", "code"),
    [
        ({"x": None}, {"unknown": "refuse"}, "unknown_values"),
        ({"g": "z"}, {"unknown": "refuse"}, "unknown_values"),
        ({"x": "12O5"}, {}, "unreadable_cell"),
        ({"size": 0}, {}, "log_of_nonpositive"),
        ({"x": 1.7e308}, {}, "out_of_range"),
    ],
)
def test_a_bad_row_is_refused_or_skipped(table, cell, options, code):
    model, rows = fit(table, "grade", columns={"size": {"transform": "log"}}), [ROW, ROW | cell, ROW]
    with pytest.raises(InvalidInput) as refusal:
        model.predict(rows, **options)
    assert refusal.value.code == code
    assert [(place["row"], place["column"]) for place in refusal.value.places] == [(2, *cell)]

    first, skipped, last = records(model, rows, bad_rows="skip", **options)
    assert first == last == records(model, [ROW])[0]
    assert f"'{next(iter(cell))}'" in skipped.pop("error")
    assert set(skipped.values()) == {None}
    frame = model.predict(rows, bad_rows="skip", **options)
    assert frame["error"].is_null().to_list() == [True, False, True]
    assert set(frame.drop("error").row(1)) == {None}


@pytest.mark.parametrize("kind", ["logistic", "probit", "cloglog", "bayesian_logistic", "lda", "qda", "naive_bayes"])
@pytest.mark.filterwarnings("error")
def test_huge_values_give_probabilities_or_an_error(table, kind):
    rows = [ROW | {"x": x, "size": size} for x in (1e160, -1.7e308, 1.7e308) for size in (1, 1.7e308, -1e200)]
    for row in records(fit(table, estimator=kind), rows, bad_rows="skip"):
        assert "too large" in row["error"] if "error" in row else sum(row["probabilities"].values()) == pytest.approx(1)


def test_a_cell_that_counting_never_saw_gets_the_prior_and_a_note():
    seen = {"a": list("ppqqq"), "b": list("rrsss"), "y": [0, 0, 1, 1, 1]}
    model = oddsmith.train(seen, target="y", estimator={"kind": "counting", "smoothing": 0})
    sure, unseen = records(model, {"a": ["q", "p"], "b": ["s", "s"]})
    assert (sure["probability"], sure["odds"], sure["log_odds"]) == (1, None, None)
    assert unseen["probability"] == pytest.approx(0.6)
    assert "class prior" in unseen["notes"][0]


@pytest.mark.parametrize("options", [{}, {"positive": "No"}, {"interactions": [["x", "g"]]}, {"estimator": "lda"}])
@pytest.mark.parametrize("decision", [None, {"population_prior": 0.05}])
def test_contributions_sum_to_the_log_odds(table, options, decision):
    got = records(fit(table, **options), table, include=["contributions"], decision=decision)
    shares = np.array([list(row["contributions"].values()) for row in got])
    assert list(got[0]["contributions"]) == list(ROW)
    assert shares.sum(axis=1) + got[0]["baseline"] == pytest.approx([row["log_odds"] for row in got], abs=1e-12)
    assert shares.mean(axis=0) == pytest.approx([0, 0, 0], abs=1e-9)


@pytest.mark.parametrize("against", [None, "1"])
def test_with_more_classes_contributions_are_against_a_named_class(table, graded, against):
    for row in records(graded, table[:60], include=["contributions"], against=against):
        contrast, p = row["contrast"], row["probabilities"]
        first, second, _ = map(int, sorted(p, key=p.get, reverse=True))
        assert (contrast["class"], contrast["against"]) == (first, 1 if against and first != 1 else second)
        assert contrast["log_odds"] == pytest.approx(np.log(p[str(first)] / p[str(contrast["against"])]))
        assert row["baseline"] + sum(row["contributions"].values()) == pytest.approx(contrast["log_odds"])


def test_a_kind_that_is_not_additive_says_so(table):
    with pytest.raises(InvalidInput, match="not a sum"):
        fit(table, estimator="probit").predict([ROW], include=["contributions"])


def test_population_prior_moves_the_interval_with_the_log_odds(table, binary):
    columns, share = ["interval_low", "probability", "interval_high"], (table["y"] == "Yes").mean()
    before = binary.predict([ROW], include=["interval"]).select(columns).row(0)
    after = binary.predict([ROW], include=["interval"], decision={"population_prior": 0.02}).select(columns).row(0)
    assert logit(after) - logit(before) == pytest.approx([logit(0.02) - logit(share)] * 3)


def test_a_stored_decision_applies_until_a_request_replaces_it(table):
    model, rows = fit(table, decision={"reject_cost": 0.01}), [ROW | {"x": 0}, ROW | {"x": 9}]
    assert [(row["label"], row["rejected"]) for row in records(model, rows)] == [(None, True), ("Yes", False)]
    assert model.predict(rows)["label"].to_list() == [None, "Yes"]
    assert model.predict(rows, decision={"threshold": 0})["label"].to_list() == ["Yes", "Yes"]


@pytest.mark.parametrize("classes", [[False, True], [-1, 7], [0.5, 2], ['a"b', "c\\\nd"]])
def test_labels_keep_their_type(table, classes):
    model = fit({**table.to_dict(), "y": [classes[label == "Yes"] for label in table["y"]]})
    rows = [ROW | {"x": -9}, ROW | {"x": 9}]
    assert json.dumps([row["label"] for row in records(model, rows)]) == json.dumps(classes)
    assert list(records(model, rows)[0]["probabilities"]) == [
        c if isinstance(c, str) else json.dumps(c) for c in classes
    ]
    assert model.predict(rows)["label"].to_list() == classes


def test_kept_columns_come_first_and_never_hide_the_answer(binary):
    kept = {"id": "007", "label": "mine", "kept_label": 2, 'say "hi"': None}
    expected = {"id": "007", "kept_kept_label": "mine", "kept_label": 2, 'say "hi"': None}
    assert records(binary, [ROW | kept], keep=list(kept)) == [expected | records(binary, [ROW])[0]]
    assert binary.predict([ROW | kept], keep=list(kept)).columns[:5] == [*expected, "label"]


def test_no_rows_give_no_predictions_and_the_same_columns(table, graded):
    options = {"include": EVERYTHING, "bad_rows": "skip", "decision": {"loss": "absolute", "reject_cost": 0.3}}
    assert records(graded, [], **options) == []
    assert graded.predict(table[:0], **options).schema == graded.predict(table, **options).schema


def test_a_model_with_no_features_answers_each_row(table):
    got = records(fit(table, features=[]), [{"a": 1}, {"a": 2}], include=EVERYTHING)
    assert [row["probability"] for row in got] == pytest.approx([(table["y"] == "Yes").mean()] * 2)
    assert got[0]["contributions"] == {}


def test_the_cells_that_absent_columns_would_take_count_against_the_limit(binary):
    with pytest.raises(TooLarge):
        predict(binary, read_table([{"x": 1}] * 50, limits=Limits(max_cells=100)), PredictOptions())


def test_the_input_schema_takes_clean_records_alone(table):
    schema = input_schema(fit(table, columns={"size": {"transform": "log"}}), "m:1")
    jsonschema.Draft202012Validator.check_schema(schema)
    is_valid = jsonschema.Draft202012Validator(schema).is_valid
    assert all(map(is_valid, [ROW, ROW | {"id": 1}, dict.fromkeys(ROW)]))
    assert not any(map(is_valid, [{"x": 1}, ROW | {"x": "one"}, ROW | {"size": 0}, ROW | {"g": "z"}]))
