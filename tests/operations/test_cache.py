import pytest
import sqlalchemy as sa

from oddsmith.errors import NotFound
from oddsmith.modeling.model import Model
from oddsmith.operations import aliases, models
from oddsmith.operations.keys import Scope, create_key
from oddsmith.storage import schema


def test_a_hit_touches_no_database(store, train, statements):
    train(store, "a")
    loaded = store.cache.load("a")
    statements.clear()
    assert store.cache.lookup("a") is store.cache.load("a:1") is loaded
    assert statements == []


def test_the_writer_follows_at_once_and_another_process_when_it_looks(open_store, train):
    writer, reader = open_store(), open_store()
    train(writer, "a")
    aliases.set_alias(writer, "a", "live", 1)
    refs = ["a", "a@live"]
    assert {store.cache.load(ref)[0] for ref in refs for store in (writer, reader)} == {"a:1"}
    train(writer, "a")
    aliases.set_alias(writer, "a", "live", 2)
    models.delete_model(writer, "a:1")
    reader.follow()
    for store in (writer, reader):
        assert [store.cache.load(ref)[0] for ref in refs] == ["a:2", "a:2"]
        with pytest.raises(NotFound):
            store.cache.load("a:1")


def test_a_change_during_a_load_is_not_missed(store, train, monkeypatch):
    train(store, "a")
    parse = Model.from_store

    def parse_while_training(*file):
        monkeypatch.undo()
        train(store, "a")
        return parse(*file)

    monkeypatch.setattr(Model, "from_store", parse_while_training)
    assert store.cache.load("a")[0] == "a:1"
    assert store.cache.load("a")[0] == "a:2"


def test_the_least_recently_used_model_goes_first(open_store, train):
    store = open_store(cache_models=2)
    for name in "abc":
        train(store, name)
    for name in "abac":
        store.cache.load(name)
    assert [bool(store.cache.lookup(ref)) for ref in ("a", "b", "b:1", "c")] == [True, False, False, True]


def test_the_size_limit_keeps_one_model_at_least(open_store, train):
    store = open_store(cache_bytes=1)
    for name in "ab":
        store.cache.load(train(store, name))
    assert [bool(store.cache.lookup(ref)) for ref in ("a:1", "b:1")] == [False, True]


def test_tables_that_are_restored_after_the_last_change_are_found(store, monkeypatch):
    secret = create_key(store.database, Scope.ADMIN)[1].encode()
    with store.database.write() as connection:
        [row] = connection.execute(sa.delete(schema.keys).returning(schema.keys)).mappings().all()
    store.follow()
    assert store.keys.recognise(secret) is None
    with store.database.write() as connection:
        connection.execute(sa.insert(schema.keys).values(dict(row)))
    monkeypatch.setattr("oddsmith.operations.store.REFRESH_SECONDS", 0)
    store.follow()
    assert store.keys.recognise(secret)
