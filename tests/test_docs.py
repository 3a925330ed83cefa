"""The manual's examples run, its links lead somewhere, and it lists every code."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.reliability.processes import environment
from oddsmith import errors
from tests.conftest import program, skip_or_fail

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ERROR_CLASSES = {"OddsmithError", *(kind.__name__ for kind in errors.OddsmithError.__subclasses__())}
STRICT_SHELL = 'set -e -o pipefail; curl() { command curl --silent --show-error --fail-with-body "$@"; }\n'


def examples(page):
    """The page's `curl` and Python blocks, as (language, code)."""
    return re.findall(r"^```(sh(?=\ncurl)|python)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, start_server, tmp_path):
    if not shutil.which("curl"):
        skip_or_fail("curl is not installed.")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    address = f"127.0.0.1:{start_server().port}"
    # One program runs the whole page, so that its Python blocks share their names.
    steps = [
        code if language == "python" else f"subprocess.run(['bash', '-c', {STRICT_SHELL + code!r}], check=True)"
        for language, code in examples(page)
    ]
    (tmp_path / "page.py").write_text(
        "\n".join(["import subprocess", *steps]).replace("localhost:8000", address), "utf-8"
    )
    env = environment(tmp_path) | {"no_proxy": "127.0.0.1"}
    ran = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout[-1000:] + os.linesep + ran.stderr[-2000:]


def test_the_r_example_runs(server):
    [code] = re.findall(r"^```r\n(.*?)^```", (ROOT / "docs" / "api.md").read_text("utf-8"), re.MULTILINE | re.DOTALL)
    code = code.replace("localhost:8000", f"127.0.0.1:{server.port}")
    shown = 'cat("\\n", sprintf("%.17g", scored$predictions$probability))'
    env = os.environ | {"no_proxy": "127.0.0.1"}
    ran = subprocess.run(
        [program("Rscript"), "-"], input=code + shown, cwd=ROOT, env=env, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    table = (ROOT / "examples" / "loans.csv").read_bytes()
    expected = server.client.post("/predict?model=loans-r", content=table).json()["predictions"][:6]
    assert list(map(float, ran.stdout.splitlines()[-1].split())) == [row["probability"] for row in expected]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def codes_in_source():
    for path in (ROOT / "service").rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(call, ast.Call):
                given = [keyword.value for keyword in call.keywords if keyword.arg == "code"]
                if getattr(call.func, "id", None) in ERROR_CLASSES:
                    given += call.args[:1]
                yield from (each.value for each in given if isinstance(getattr(each, "value", None), str))


def test_every_code_is_documented_and_every_documented_code_exists():
    documented = set(re.findall(r"^\| `(\w+)` \|", (ROOT / "docs" / "errors.md").read_text("utf-8"), re.MULTILINE))
    assert set(codes_in_source()) - documented == set()
    source = "".join(path.read_text("utf-8") for path in (ROOT / "service").rglob("*.py"))
    assert {code for code in documented if f'"{code}"' not in source} == set()
