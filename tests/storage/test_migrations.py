"""What tests/released cannot hold: documents of megabytes, and a job in mid-run."""

import json
from contextlib import closing
from importlib.resources import files

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from oddsmith.operations import evaluations, jobs, models
from oddsmith.operations.documents import Text
from oddsmith.operations.store import Store
from oddsmith.settings import Settings
from oddsmith.storage.database import Database

ID = "a" * 24
BULK = {"figures": list(range(500_000)), "note": "é"}
FIRST_ROWS = [
    "INSERT INTO models (created_at, name, version, headline, answer, document)"
    " VALUES (:moment, 'risk', 1, '{}', :answer, :document)",
    "INSERT INTO aliases VALUES ('risk', 'live', 1, :moment)",
    "INSERT INTO reports (created_at, id, kind, headline, answer) VALUES (:moment, :id, 'cv', '{}', :report)",
    "INSERT INTO jobs (created_at, id, kind, status, progress) VALUES (:moment, :id, 'train', 'running', 0.5)",
]


def test_large_documents_move_to_chunks_and_read_back_whole(database_url, tmp_path):
    answer = {"model": "risk:1", "name": "risk", "aliases": [], **BULK}
    report = {"id": ID, "kind": "cv", **BULK}
    values = {"answer": json.dumps(answer), "report": json.dumps(report), "document": json.dumps(BULK)}
    with closing(Database(database_url)) as database, database.write() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(files("oddsmith.migrations")))
        command.upgrade(config, "0001")
        for statement in FIRST_ROWS:
            connection.execute(sa.text(statement), values | {"id": ID, "moment": "2026-01-01 00:00:00"})

    with Store(Settings(database_url=database_url, temp_dir=tmp_path)) as store:

        def read(document):
            assert len(document.text) < 100
            return Text.of(document).read(store.database).decode()

        assert read(models.export_model(store, "risk@live")[1]) == values["document"]
        assert json.loads(read(models.get_model(store, "risk"))) == answer | {"aliases": ["live"]}
        assert json.loads(read(evaluations.get_evaluation(store, ID))) == report
        assert [job.status for job in jobs.list_jobs(store).items] == ["queued"]
