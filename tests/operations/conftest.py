import json
from contextlib import ExitStack

import pytest
import sqlalchemy as sa

from benchmarks.reliability import synthetic
from oddsmith.operations.store import Store
from oddsmith.operations.work import Work, perform
from oddsmith.settings import Settings
from oddsmith.tables import Payload


@pytest.fixture
def open_store(database_url, tmp_path):
    """Opens stores on one database, as the workers of a server do."""
    with ExitStack() as stack:
        yield lambda **given: stack.enter_context(
            Store(Settings(database_url=database_url, temp_dir=tmp_path, **given))
        )


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture
def statements():
    """The SQL that this process runs."""
    seen = []

    def note(_connection, _cursor, statement, *_):
        seen.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    yield seen
    sa.event.remove(sa.Engine, "before_cursor_execute", note)


@pytest.fixture
def training():
    return lambda name, key=None: Work("train", {"target": "y", "name": name}, Payload(synthetic.csv(), "csv"), key)


@pytest.fixture
def train(training):
    return lambda store, name: json.loads(perform(store, training(name)).body.text)["model"]
