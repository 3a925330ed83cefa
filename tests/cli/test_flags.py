"""From flags to options, and from the API's messages back to flags."""

import json
import re

import pytest

from oddsmith.cli import flags, options
from oddsmith.operations import schemas


def gathered(table, *words):
    known = [*table, flags.ANY_OPTION]
    given = {flag.parameter.name: [] for flag in known}
    for name, text in zip(words[::2], words[1::2], strict=True):
        given[next(flag for flag in known if name in flag.names).parameter.name].append(text)
    return flags.gather(known, given)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["-f", "a,b", "-f", '["c,d"]', "-f", "[kg]"], {"features": ["a", "b", "c,d", "[kg]"]}),
        (["-t", "2020", "--positive", "007"], {"target": "2020", "positive": "007"}),
        (["--interactions", "a:b,a:c"], {"interactions": [["a", "b"], ["a", "c"]]}),
        (["--delimiter", "tab"], {"delimiter": "\t"}),
        (
            ["-e", "probit", "--penalty", "l2", "--strength", "2", "-s", "estimator.solver=sgd"],
            {"estimator": {"kind": "probit", "penalty": {"kind": "l2", "strength": 2}, "solver": "sgd"}},
        ),
        (
            ["--category", "a.b", "--reference", "a.b=x=1", "-s", "columns.a.b.letter_case=keep"],
            {"columns": {"a.b": {"type": "category", "reference": "x=1", "letter_case": "keep"}}},
        ),
    ],
)
def test_flags_become_options(words, expected):
    assert gathered(options.TRAIN, *words) == expected


def test_a_penalty_reaches_each_estimator():
    assert gathered(options.CV, "-e", "logistic", "-e", '{"kind": "probit"}', "--penalty", "firth")["estimator"] == [
        {"kind": "logistic", "penalty": "firth"},
        {"kind": "probit", "penalty": "firth"},
    ]


@pytest.mark.parametrize(
    ("table", "request_"),
    [
        (options.TRAIN, schemas.TrainRequest),
        (options.CV, schemas.CvRequest),
        (options.EVALUATE, schemas.EvaluateRequest),
        (options.PREDICT, schemas.PredictRequest),
        (options.SAMPLE, schemas.SampleRequest),
        (options.UPLOAD, schemas.DatasetRequest),
    ],
)
def test_every_flag_is_an_option_of_the_api(table, request_):
    named = {flag.path.split(".")[0] for flag in table if flag.path and flag is not options.IDEMPOTENCY}
    assert named <= request_.model_json_schema()["properties"].keys()


def test_flags_override_a_file_of_options(run, folder):
    (folder / "fit.json").write_text(json.dumps({"target": "student", "decision": {"threshold": 0.3}}))
    model = run("train loans.csv --options fit.json -t default --min-confidence 0.6 --penalty firth --json").json
    assert (model["target"], model["decision"]) == ("default", {"threshold": 0.3, "min_confidence": 0.6})
    assert model["estimator"] == {"kind": "logistic", "penalty": {"kind": "firth"}}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train loans.csv", "--target is required."),
        ("predict loans.csv", "--model is required."),
        ("train -t default", "nothing to read"),
        ("train loans.csv -t default --threshold 2", "--threshold: Input should be less than or equal to 1."),
        ("train loans.csv -t default --costs {No:1}", "not valid JSON"),
        ("train loans.csv -t default -s weight=age", "Did you mean 'weights'?"),
        ("train loans.csv -t default -s table=1", "Unknown option 'table'"),
        ("train loans.csv -t default -s oops", "NAME=VALUE"),
        ("train loans.csv -t default --options loans.csv", "JSON object"),
        ("train loans.csv -t default -n ../x", "--name: "),
        ("cv loans.csv -t default -k 5 --holdout 0.2", "--holdout does not go with --folds."),
        ("models --url ftp://localhost", "address"),
        ("train loans.csv -t default --features=", "--features is empty"),
        ("train loans.csv -t default -e lda,qda", "`oddsmith cv` compares"),
        ("train loans.csv -t default --idempotency-key \udcff", "not valid text"),
        ("models --url=", "--url is empty"),
        ("models history risk", "NAME@ALIAS"),
        ("predict loans.csv -m risk -o scored.xlsx", "xlsx"),
    ],
)
def test_misuse_gets_one_line(run, command, message):
    errors = run(command, status=2).errors
    assert message in errors
    assert errors.count("\n") == 1


def test_the_advice_in_an_error_can_be_pasted(run):
    table = "sex,y\n" + "Male,0\nmale,1\nFemale,0\nFemale,1\n" * 5
    errors = run("train -t y", stdin=table.encode(), status=1).errors
    advice = re.search(r"--columns to '(.*?)'", errors)[1]
    model = run("train -t y --json --columns", advice, stdin=table.encode()).json
    assert model["features"][0]["name"] == "sex"
