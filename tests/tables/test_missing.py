"""Missing values, the codes that stand for them, and columns that are absent."""

import datetime

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from pytest import approx

import oddsmith
from oddsmith.tables import profile, read_table
from tests.tables.support import SOURCES, codes_of, estimates, infer, one_column, read, refusal

RANDOM = np.random.default_rng(5)
AGES = RANDOM.integers(20, 70, 120).tolist()
OUTCOMES = [int(RANDOM.random() < 1 / (1 + np.exp((45 - age) / 8))) for age in AGES]
CODED = {"age": [999 if row % 30 == 0 else age for row, age in enumerate(AGES)], "y": OUTCOMES}


@pytest.mark.parametrize(
    ("others", "is_level"),
    [
        (["no", "yes"], False),
        (["YES", "NO"], False),
        (["MALE", "FEMALE"], False),
        (["A", "AB", "O"], False),
        (["N", "NE", "NNE", "SW"], False),
        (["US", "EU"], True),
        (["EMEA", "APAC", "Other"], True),
        (["NO", "SE", "DK"], True),
    ],
)
@pytest.mark.parametrize("source", ["csv", "records", "parquet", "xlsx"])
def test_na_is_missing_among_text_but_not_among_codes(others, is_level, source):
    table = read_table(
        SOURCES[source]({"x": [*others, "NA", "None"] * 4 + others * 4, "k": [1] * (8 * len(others) + 8)})
    )
    assert read(table)["x"][len(others) : len(others) + 2] == ["NA" if is_level else None, "None"]


def test_a_later_na_is_missing_even_if_training_had_none():
    model = oddsmith.train({"g": ["a", "b", None] * 4, "y": [0, 0, 0, 1, 1, 0, 0, 1, 1, 0, 1, 0]}, target="y")
    assert model.predict({"g": ["NA"]}).equals(model.predict({"g": [None]}))


def test_the_user_can_settle_na_either_way():
    assert read(one_column(["no", "NA"] * 4), x={"levels": ["no", "NA"]})["x"][1] == "NA"
    assert read(one_column(["US", "EU", "NA"] * 4), x={"missing_values": ["NA"]})["x"][2] is None


def test_a_target_of_na_is_no_class():
    summary = oddsmith.train({"x": AGES, "y": ["NA", "No", "Yes"] * 40}, target="y").summary
    assert (summary.classes, summary.rows.without_target) == (["No", "Yes"], 40)


@pytest.mark.parametrize("options", [{"missing_values": [999]}, {"columns": {"age": {"missing_values": ["999"]}}}])
@pytest.mark.parametrize("source", SOURCES)
def test_a_listed_code_gives_the_fit_without_its_rows(options, source):
    model = oddsmith.train(SOURCES[source](CODED), target="y", missing="drop", **options)
    kept = np.array(CODED["age"]) != 999
    expected = sm.Logit(np.array(OUTCOMES)[kept], sm.add_constant(np.array(AGES)[kept])).fit(disp=0)
    assert (estimates(model), model.summary.warnings) == (approx(expected.params), [])


@pytest.mark.parametrize(
    ("cells", "markers", "values"),
    [
        (["1,5", "-99,0", "unknown", " UNKNOWN"], [-99, "unknown"], [1.5, None, None, None]),
        (["$5", "$999", "$7"], [999], [5, None, 7]),
        (["1,000.5", "1,000", "1"], [1], [1000.5, 1000, None]),
        (["a", "Refused", "b", "9"] * 2, ["refused", 9], ["a", None, "b", None] * 2),
        (["2024-01-31", "1900-01-01", "0", "2024-02-01"], ["1900-01-01", 0], [19753, None, None, 19754]),
        (["08:00", "99:99", "09:00"], ["99:99"], [28_800, None, 32_400]),
        (["08:00", "0:00:00", "12:00 AM", "09:00"], ["00:00"], [28_800, None, None, 32_400]),
        (["1970-01-02 12:00:00", "1900-01-01 00:00:00", "1 Jan 1900"], ["1900-01-01"], [1.5, None, None]),
        (["13/01/1970", "1900-02-01", "14/01/1970"], ["01/02/1900"], [12, None, 13]),
    ],
)
def test_markers_in_each_type(cells, markers, values):
    assert read(one_column(cells, missing_values=markers))["x"] == values


def test_markers_in_typed_columns():
    frame = pl.DataFrame(
        {
            "single": pl.Series([1.5, -99.9, 2], dtype=pl.Float32),
            "day": [datetime.date(1970, 1, 2), datetime.date(9999, 12, 31), datetime.date(1970, 1, 3)],
        }
    )
    listed = {"missing_values": [-99.9, "9999-12-31"]}
    assert read(read_table(frame), single=listed, day=listed) == {"single": [1.5, None, 2], "day": [1, None, 2]}


def test_the_model_keeps_the_markers_of_every_column(server, name):
    table = CODED | {"y": [-1, *OUTCOMES[1:]], "w": ["1,5", "2,5"] * 60, "o": ["0,5", "0,25", "1,250"] * 40}
    options = {"weights": "w", "offset": "o", "missing_values": [999], "columns": {"y": {"missing_values": [-1]}}}
    model = oddsmith.Model.from_json(oddsmith.train(table, target="y", **options).to_json())
    expected = model.predict([{"age": None, "o": 1.25}])
    assert model.predict([{"age": 999, "o": "1,250"}]).equals(expected)
    report = oddsmith.evaluate(model, table | {"w": ["1,000"] * 120})
    assert (report.rows.without_target, sum(map(sum, report.confusion.actual_by_predicted))) == (1, 119)

    server.client.post("/models/import", params={"name": name}, content=model.to_json())
    for _ in range(2):  # The second request finds the model in the cache, and takes the short way.
        answer = server.client.post("/predict", json={"model": name, "data": [{"age": 999, "o": 1.25}]})
        assert answer.json()["predictions"][0]["probability"] == expected["probability"][0]
    tensor = {"name": "rows", "datatype": "FP64", "shape": [1, 2], "data": [999, 1.25]}
    inferred = server.client.post(f"/v2/models/{name}/infer", json={"inputs": [tensor]})
    assert inferred.json()["outputs"][1]["data"][1] == expected["probability"][0]


def test_a_request_adds_its_markers_to_a_datasets(client):
    with oddsmith.Client(str(client.base_url)) as typed:
        dataset = typed.create_dataset(CODED, missing_values=[999])
        [age] = typed.train(dataset, target="y", missing_values="?").features
    assert (age.missing, age.missing_values) == (4, [999, "?"])


def test_a_list_that_is_typed_as_one_text_is_refused():
    assert refusal(oddsmith.train, CODED, target="y", missing_values="998,999").code == "invalid_option"


def test_segments_follow_the_model():
    table = {"g": ["NA", "Europe", "?"] * 40, "y": OUTCOMES}
    model = oddsmith.train(table, target="y", columns={"g": {"levels": ["NA", "Europe"], "missing_values": ["?"]}})
    assert [each.value for each in oddsmith.evaluate(model, table, by="g").segments] == ["Europe", "NA", None]


def test_a_later_request_may_add_markers():
    model = oddsmith.train({"age": AGES, "y": OUTCOMES}, target="y")
    assert model.predict({"age": ["-", 999]}, missing_values=["-", 999]).equals(model.predict({"age": [None, None]}))


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*AGES, 999], [999]),
        ([*AGES, -99, 998, 999], [-99, 998, 999]),
        ([1, 2, 3, 4, 5, 77, 99], [77, 99]),
        ([*range(100), 999], [999]),
        ([0, 3, 250, -9, -8], [-9, -8]),
        ([*range(40), -1], [-1]),
        ([36.6, 37.2, 999.9], [999.9]),
        ([*AGES, 99], None),
        (list(range(10)), None),
        ([120, 480, 999], None),
        ([-2, -1, 0, 1, 2], None),
        ([0, 1, 9], [9]),
        ([-3, -1, 1, 3], None),
        ([-5, 0, 5, 10], None),
        ([7, 14, 30, 90], None),
        ([9.99, 19.99, 99.99], None),
        ([*AGES, 1000], None),
        ([0, 99], None),
    ],
)
def test_a_likely_code_is_warned_of(values, codes):
    table = read_table({"x": values})
    profile(table)
    assert codes_of(table) == (["likely_missing_code"] if codes else [])
    assert not codes or str(codes) in table.warnings[0].message


def test_the_warning_reaches_training_and_cross_validation():
    assert "likely_missing_code" in codes_of(oddsmith.train(CODED, target="y").summary)
    assert "likely_missing_code" in codes_of(oddsmith.cross_validate(CODED, target="y", folds=3))
    assert "likely_missing_code" in codes_of(oddsmith.train({"x": AGES, "y": [0, 1, -99] * 40}, target="y").summary)
    assert infer(read_table(CODED))[0].values[0].max() == 999


class TestAbsentColumns:
    TABLE = {
        "age": AGES,
        "debt_ratio": [None, *RANDOM.random(119)],
        "pay_1": [None, *RANDOM.random(119)],
        "y": OUTCOMES,
    }
    MODEL = oddsmith.train(TABLE, target="y")
    ROW = {"age": 40, "pay_1": 0.5}

    @pytest.mark.parametrize("source", SOURCES)
    @pytest.mark.parametrize("bad_rows", ["refuse", "skip"])
    def test_a_table_must_have_a_column_that_had_gaps(self, source, bad_rows):
        renamed = {name.replace("debt_ratio", "DebtRatio"): cells for name, cells in self.TABLE.items()}
        error = refusal(self.MODEL.predict, SOURCES[source](renamed), bad_rows=bad_rows)
        assert (error.code, "Did you mean 'DebtRatio'?" in error.detail) == ("missing_column", True)

    def test_evaluation_too(self):
        table = {name: cells for name, cells in self.TABLE.items() if name != "debt_ratio"}
        assert refusal(oddsmith.evaluate, self.MODEL, table).code == "missing_column"

    @pytest.mark.parametrize(
        ("records", "accepted"),
        [
            ([ROW], True),
            ([ROW | {"id": 1, "y": 0}], True),
            ([{"age": 40, "debt_ratio": 0.5, "pay_2": 1}], True),
            ([ROW] * 7, True),
            ([ROW] * 20 + [ROW | {"debt_ratio": 0.5}], True),
            ([ROW | {"debt_ratio": 0.5, "debt_ratios": 1}, ROW], True),
            ([ROW] * 8, False),
            ([ROW | {"debt_raito": 0.5}], False),
            ([ROW | {"debt_ratio": 0.5}, ROW | {"debtRatio": 0.5}], False),
        ],
    )
    def test_a_record_may_omit_it_unless_it_seems_misspelt(self, records, accepted, server, name):
        server.client.post("/models/import", params={"name": name}, content=self.MODEL.to_json())
        for _ in range(2):  # The second request takes the short way.
            answer = server.client.post("/predict", json={"model": name, "data": records})
            assert answer.json().get("code") == (None if accepted else "missing_column")

    def test_a_misspelt_record_can_be_skipped(self):
        scored = self.MODEL.predict([self.ROW, self.ROW | {"debt_raito": 0.5}], bad_rows="skip")
        assert scored["error"].is_null().to_list() == [True, False]
