import re
import shlex
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"


def test_the_pages_examples_work(run, folder):
    (folder / "examples").symlink_to(folder)
    for command in re.findall(r"^oddsmith (.*)", PAGE.read_text(), re.MULTILINE):
        run("", *shlex.split(command))
    assert {"risk.html", "scored.csv", "scored.parquet", "risk.sql"} <= {path.name for path in folder.iterdir()}
