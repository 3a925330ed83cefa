import logging
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.resources import files
from io import BytesIO
from random import Random
from threading import Event

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from benchmarks.reliability.postgres import execute
from oddsmith.errors import InvalidInput, Unavailable
from oddsmith.storage import changes, schema, uploads
from oddsmith.storage.database import Database
from oddsmith.storage.migrating import HEAD, open_database
from oddsmith.storage.sqlite_room import Room


@pytest.fixture
def database(database_url):
    with closing(open_database(database_url)) as opened:
        yield opened


def test_head_is_the_newest_revision():
    assert ScriptDirectory(str(files("oddsmith.migrations"))).get_heads() == [HEAD]


def test_the_revisions_make_the_tables_that_the_code_expects(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_starts_that_race_migrate_once(database_url, caplog):
    with caplog.at_level(logging.INFO, "oddsmith"), ThreadPoolExecutor(4) as threads:
        for database in threads.map(open_database, [database_url] * 4):
            database.close()
    assert caplog.messages.count("Migrated the database") == 1


def test_a_schema_from_a_later_version_is_refused(database, database_url):
    with database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Unavailable, match="Upgrade Oddsmith"):
        open_database(database_url)


def test_a_failed_transaction_leaves_nothing(database):
    def fail():
        with database.write() as connection:
            changes.announce(connection)
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    with database.read() as connection:
        assert changes.latest(connection).counter == 0


def test_a_reader_keeps_its_snapshot(database):
    with database.read() as reader:
        before = changes.latest(reader)
        with database.write() as writer:
            changes.announce(writer)
        assert changes.latest(reader) == before


def test_an_upload_of_several_chunks_comes_back_whole_and_goes_whole(database):
    content = Random(0).randbytes(2 * uploads.CHUNK_BYTES + 1)
    with database.write() as connection:
        uploads.add(connection, "id", BytesIO(content), len(content), "csv", None)
        assert b"".join(uploads.read(connection, "id")) == content
        uploads.remove(connection, "id")
        assert connection.scalar(sa.select(sa.func.count()).select_from(schema.chunks)) == 0


@pytest.mark.parametrize("url", ["secret", "mysql://u:secret@h/d", "sqlite://", "postgresql://u:a@secret@h/d"])
def test_an_unusable_url_is_refused_without_being_shown(url):
    with pytest.raises(InvalidInput) as raised:
        Database(url)
    assert "secret" not in raised.value.detail


def test_a_wrong_password_is_explained_without_being_shown(postgres_url):
    url = sa.make_url(postgres_url).set(username="stranger", password="secret")
    with pytest.raises(Unavailable, match="stranger") as raised:
        open_database(url.render_as_string(hide_password=False))
    assert "secret" not in raised.value.detail


def test_a_file_that_is_not_a_database_is_explained(tmp_path):
    (tmp_path / "notes.db").write_text("Not a database. " * 100)
    with pytest.raises(Unavailable, match="not a database"):
        open_database(f"sqlite:///{tmp_path}/notes.db")


def test_closing_ends_a_write_that_is_waiting(postgres_url):
    def announce():
        with waiter.write() as connection:
            started.set()
            changes.announce(connection)

    started = Event()
    with closing(open_database(postgres_url)) as holder, ThreadPoolExecutor(1) as thread, holder.write() as held:
        changes.announce(held)
        waiter = Database(postgres_url)
        waiting = thread.submit(announce)
        started.wait()
        waiter.close()
        assert isinstance(waiting.exception(timeout=5), Unavailable)


def test_a_refused_connection_leaves_the_others_in_use(postgres_url, postgres_server):
    with closing(open_database(postgres_url)) as database:
        execute(postgres_server, f"ALTER DATABASE {sa.make_url(postgres_url).database} ALLOW_CONNECTIONS false")
        with database.read(), pytest.raises(Unavailable), database.read():
            pass
        with database.read() as connection:
            assert changes.latest(connection).counter == 0


def test_a_sqlite_file_that_could_not_shrink_is_rebuilt_once_it_is_mostly_empty_on_a_short_disk(tmp_path, monkeypatch):
    path = tmp_path / "oddsmith.db"
    open_database(f"sqlite:///{path}").close()
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("PRAGMA auto_vacuum=NONE; VACUUM")
    content = b"private " * 1_000_000
    with closing(open_database(f"sqlite:///{path}")) as database:
        with database.add() as connection:
            uploads.add(connection, "id", BytesIO(content), len(content), "csv", None)
        monkeypatch.setattr(Room, "_free_bytes", lambda _: 4_000_000)
        with database.write() as connection:
            uploads.remove(connection, "id")
        assert path.stat().st_size < 500_000
        assert b"private" not in path.read_bytes()
