"""Output files: nothing is lost."""

import os

import pytest


@pytest.fixture
def trained(run):
    run("train loans.csv -t default -n risk")
    return run


def test_the_input_is_never_overwritten(trained, folder):
    original = (folder / "loans.csv").read_bytes()
    (folder / "soft.csv").symlink_to("loans.csv")
    os.link("loans.csv", "hard.csv")
    for output in ("loans.csv", f"../{folder.name}/loans.csv", "soft.csv", "hard.csv"):
        assert "output_is_input" in trained(f"predict loans.csv -m risk --force -o {output}", status=1).errors
    assert "output_is_input" in trained("train loans.csv -t default --force --report loans.csv", status=1).errors
    assert (folder / "loans.csv").read_bytes() == original
    assert len(trained("models --json").json) == 1


def test_a_file_is_replaced_only_on_request_and_by_a_whole_result(trained, folder):
    old = folder / "old.csv"
    old.write_text("precious")
    old.chmod(0o600)
    assert "--force" in trained("predict loans.csv -m risk -o old.csv", status=1).errors
    trained("predict -m risk -o old.csv --force", stdin=b"age\n1\n", status=1)
    assert old.read_text() == "precious"
    trained("predict loans.csv -m risk -o old.csv --force")
    assert old.read_text().startswith("label,")
    assert old.stat().st_mode & 0o777 == 0o600
    assert not list(folder.glob(".oddsmith-*"))


@pytest.mark.parametrize("output", ["absent/report.html", ".", "loans.csv/report.html", "x" * 300])
def test_an_unwritable_output_is_refused_before_the_work(run, output):
    assert "unwritable_file" in run(f"train loans.csv -t default --report {output}", status=1).errors
    assert run("models --json").json == []


def test_a_pipe_is_written_to_and_not_replaced(trained, folder):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    trained("models export risk -o pipe")
    assert os.read(reader, 30).startswith(b'{"format":"oddsmith-model"')
    os.close(reader)
    assert (folder / "pipe").is_fifo()


def test_predict_prints_the_warnings_about_its_table(anywhere, folder, name):
    (folder / "coded.csv").write_text("1,no\n2,yes\n999,no\n3,no\n4,yes\n")
    reading = "--header-row 0 --missing-values 999"
    trained = anywhere(f"train coded.csv -t column_2 -n {name} {reading} --levels column_2=yes,no --json").json
    assert (trained["positive"], trained["features"][0]["missing"]) == ("no", 1)
    (folder / "new.csv").write_text("column_1,note\n2,a\n\nSource: a synthetic table\n")
    scored = anywhere(f"predict new.csv -m {name}")
    assert (scored.text.count("\n"), scored.errors.startswith("Warning (notes_skipped): ")) == (2, True)
