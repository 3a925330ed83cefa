import io
import json
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from oddsmith.cli import main

LOANS = Path(__file__).parents[2] / "examples" / "loans.csv"


class Run(NamedTuple):
    status: int
    content: bytes
    errors: str

    @property
    def text(self):
        return self.content.decode()

    @property
    def json(self):
        return json.loads(self.content)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty working folder but for loans.csv, and no settings."""
    for variable in [name for name in os.environ if name.startswith("ODDSMITH_")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.chdir(tmp_path)
    shutil.copy(LOANS, tmp_path)
    return tmp_path


@pytest.fixture
def run(capsysbinary, monkeypatch):
    """Runs a command in this process, and checks its exit status. Words are split at spaces, but for `more`."""

    def run(words, *more, status=0, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)
        with pytest.raises(SystemExit) as ended:
            main([*words.split(), *more])
        content, errors = capsysbinary.readouterr()
        assert ended.value.code == status, errors.decode()
        return Run(ended.value.code, content, errors.decode())

    return run


@pytest.fixture(params=["local", "server"])
def anywhere(request, run, folder, monkeypatch):
    """`run`, on the local store and then on a server."""
    if request.param == "server":
        monkeypatch.setenv("ODDSMITH_URL", request.getfixturevalue("server").url)
    yield run
    assert (folder / "models_store").exists() == (request.param == "local")
