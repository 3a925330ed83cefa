"""The commands, on the local store and on a server."""

import gzip
import io

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oddsmith


def test_weights_clusters_and_tuning_folds_have_flags(run):
    design = "--weights age --weight-kind sampling --cluster region"
    table = "loans.csv -t default -f balance --json"
    validation = run(f"cv {table} {design} -k 4").json
    assert (validation["weight_kind"], validation["scheme"]["cluster"]) == ("sampling", "region")
    assert run(f"train {table} -n tuned --penalty l2 --groups region").json["tuning"]["folds"] == 4
    assert run(f"train {table} -n tuned --penalty l2 --time age").json["tuning"]["folds"] == 5
    report = run(f"evaluate loans.csv -m tuned {design} --json").json
    assert (report["weight_kind"], report["cluster"]) == ("sampling", "region")


def test_the_whole_path(anywhere, folder, name):
    dataset = anywhere("datasets upload loans.csv --json").json["id"]
    assert "4 levels: east, north, south, west" in anywhere(f"datasets show {dataset}").text
    assert dataset in anywhere("datasets").text

    compared = anywhere(f"cv --dataset {dataset} -t default -e logistic,lda -k 3 --refit -n {name}").text
    assert f"Refitted as  {name}:1" in compared
    assert anywhere(f"train loans.csv -t default -n {name} -x age").text.startswith(f"Model {name}:2\n")
    anywhere(f"models report {name}")
    assert "student[Yes]" in (folder / f"{name}-2.html").read_text()
    anywhere(f"models promote {name}:2")
    assert anywhere(f"models list {name}").text.splitlines()[1].split()[::6] == [f"{name}:2", "production"]

    anywhere(f"predict loans.csv -m {name}@production --keep id -o scored.csv")
    expected = oddsmith.train("loans.csv", target="default", exclude=["age"]).predict("loans.csv", keep=["id"])
    scored = pl.read_csv("scored.csv")
    assert_frame_equal(scored.drop("model"), expected)
    assert scored["model"][0] == f"{name}:2"
    anywhere(f"datasets delete {dataset}")
    assert "`oddsmith datasets` lists" in anywhere(f"datasets show {dataset}", status=3).errors


def test_evaluations(anywhere, folder, name):
    anywhere(f"train loans.csv -t default -n {name} -f balance")
    anywhere(f"train loans.csv -t default -n {name}")
    report = anywhere(f"evaluate loans.csv -m {name}:1,{name}:2 --threshold 0.2 --json").json
    assert [each["model"] for each in report["comparison"]["models"]] == [f"{name}:1", f"{name}:2"]
    assert anywhere(f"evaluations show {report['id']} --json").json == report
    assert "threshold 0.2" in anywhere(f"evaluations show {report['id']}").text
    assert report["id"] in anywhere(f"evaluations list -m {name}").text
    anywhere(f"evaluations delete {report['id']}")
    assert anywhere(f"evaluations list -m {name} --json").json == []
    assert "Likelihood-ratio tests" in anywhere(f"models compare {name}:1 {name}:2").text
    scores = b"y,p\n0,0.1\n1,0.4\n0,0.5\n1,0.9\n"
    assert anywhere("evaluate -t y --scores p --json", stdin=scores).json["metrics"]["roc_auc"] == 0.75


def test_models_are_exported_imported_rolled_back_and_deleted(anywhere, name):
    trained = anywhere(f"train loans.csv -t default -n {name} --json").json
    anywhere(f"models export {name} -o risk.json")
    assert oddsmith.load("risk.json").summary.fit.aic == trained["fit"]["aic"]
    assert anywhere(f"models import risk.json -n {name} --json").json["coefficients"] == trained["coefficients"]
    assert (
        anywhere(f"models import -n {name} --json", stdin=anywhere(f"models export {name}").content).json["version"]
        == 3
    )
    assert 'FROM "my loans"' in anywhere(f"models export {name} --table", "my loans").text
    assert "invalid_model" in anywhere("models import loans.csv", status=1).errors

    anywhere(f"models promote {name} live --expect 0")
    anywhere(f"models promote {name}:1 live --expect 2", status=1)
    anywhere(f"models promote {name}:1 live --expect 3")
    assert [line.split()[2:] for line in anywhere(f"models history {name}@live").text.splitlines()[1:]] == [
        ["3", "1"],
        ["(none)", "3"],
    ]
    assert "which version" in anywhere(f"models delete {name}", status=2).errors
    assert "alias" in anywhere(f"models delete {name}:1", status=1).errors
    anywhere(f"models unalias {name}@live")
    anywhere(f"models delete {name}:1 {name}:3")
    assert [entry["version"] for entry in anywhere(f"models --json list {name}").json] == [2]


def test_predictions_and_samples_in_every_format(anywhere, folder, name):
    anywhere(f"train loans.csv -t default -n {name} -e lda")
    piped = pl.read_csv(anywhere(f"predict -m {name}", stdin=(folder / "loans.csv").read_bytes()).content)
    readers = {
        "a.parquet": pl.read_parquet,
        "a.arrow": pl.read_ipc,
        "a.tsv": lambda path: pl.read_csv(path, separator="\t"),
        "a.csv.gz": lambda path: pl.read_csv(gzip.decompress(path.read_bytes())),
        "a.jsonl": pl.read_ndjson,
    }
    for file, read in readers.items():
        anywhere(f"predict loans.csv -m {name} -o {file}")
        assert read(folder / file)["probability"].equals(piped["probability"])
    answer = anywhere(f"predict loans.csv -m {name} --json").json
    assert (answer["model"], answer["predictions"][0]["probability"]) == (f"{name}:1", piped["probability"][0])

    drawn = anywhere(f"sample -m {name} --rows 7 --class Yes --format parquet").content
    assert pl.read_parquet(io.BytesIO(drawn))["default"].to_list() == ["Yes"] * 7
    assert len(anywhere(f"predict - -m {name}", stdin=drawn).text.splitlines()) == 8


def test_bad_cells_are_listed_and_stay_text(anywhere):
    rows = "".join(f"{'1O' if row < 2 else row},{row % 2}\n" for row in range(200))
    errors = anywhere("train -t y", stdin=f"[b]x\x1b[2J,y\n{rows}".encode(), status=1).errors
    assert "  row 2, column '[b]x\\x1b[2J'" in errors
    assert "\x1b" not in errors


def test_jobs(run, server, name):
    url = f"--url {server.url}"
    assert f"Model {name}:1" in run(f"train loans.csv -t default -n {name} --job {url}").text
    job = run(f"evaluate loans.csv -m {name} --detach {url}").text.strip()
    assert run(f"jobs wait {job} --json {url}").json["model"] == f"{name}:1"
    assert [job, "evaluate", "succeeded", "100%"] in [line.split()[:4] for line in run(f"jobs {url}").text.splitlines()]
    assert "job_ended" in run(f"jobs {url} cancel {job}", status=1).errors
    assert "--url" in run("train loans.csv -t default --job", status=2).errors


@pytest.mark.parametrize("family", ["models", "evaluations", "datasets"])
def test_an_empty_list_says_how_to_fill_it(run, family):
    assert run(family).text.startswith("No ")
    assert run(f"{family} --json").json == []
