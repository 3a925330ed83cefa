import itertools
import re
import sqlite3
from contextlib import closing

import httpx
import pytest

from benchmarks.reliability import synthetic
from benchmarks.reliability.processes import Server, run_command, wait_for
from benchmarks.reliability.synthetic import problem
from oddsmith.api.access import Guard
from oddsmith.api.app import ROUTERS
from oddsmith.errors import Forbidden
from oddsmith.modeling.prediction import PredictOptions
from oddsmith.operations.keys import Scope, create_key, revoke_key
from oddsmith.operations.schemas import PredictRequest
from oddsmith.operations.store import Store
from oddsmith.settings import Settings
from oddsmith.storage.database import Database

FIRST_KEY = "first-key-from-the-environment"
ROUTES = sorted((method, route.path) for router in ROUTERS for route in router.routes for method in route.methods)
PUBLIC = {"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"}


def least_scope(method, path):
    if path in ("/predict", "/metrics", "/models/{ref}/schema") or path.startswith("/v2"):
        return "predict"
    if path == "/forms/alias":
        return "admin"
    return "admin" if method in ("PUT", "DELETE") and not path.startswith("/jobs") else "train"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keyed"), api_key=FIRST_KEY, log_level="debug") as running:
        yield running


@pytest.fixture(scope="module")
def stranger(keyed):
    with httpx.Client(base_url=keyed.url, timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture
def database(keyed):
    with closing(Database(f"sqlite:///{keyed.folder}/models_store/oddsmith.db")) as opened:
        yield opened


def test_every_route_is_guarded(stranger, database):
    keys = {scope.value: create_key(database, scope)[1] for scope in Scope}
    assert ("POST", "/predict") in ROUTES
    for method, template in ROUTES:
        path = re.sub(r"\{\w+}", "x", template)
        ask = lambda headers: stranger.request(method, path, headers=headers).status_code  # noqa: B023, E731
        assert ask({"Host": "foreign.example", **bearer(FIRST_KEY)}) == (200 if template in PUBLIC else 403)
        assert ask({"Origin": "https://foreign.example", **bearer(FIRST_KEY)}) == 403
        if template in PUBLIC:
            assert ask({}) == 200
            continue
        assert (ask({}), ask(bearer("wrong")), ask({"Authorization": "Basic !"})) == (401, 401, 401), template
        allowed = [scope for scope, key in keys.items() if ask(bearer(key)) not in (401, 403)]
        assert allowed == list(keys)[list(keys).index(least_scope(method, template)) :], (method, template)


def test_no_option_of_a_predict_key_reaches_what_is_stored(keyed, stranger, database, name):
    """/predict is the only route of that scope with options, and `dataset` the only one that names a stored thing."""
    assert PredictRequest.model_fields.keys() - PredictOptions.model_fields.keys() == {"model", "dataset"}
    synthetic.train(keyed.client, name)
    stored = synthetic.post_table(keyed.client, "/datasets").json()["id"]
    keys = {scope.value: bearer(create_key(database, scope)[1]) for scope in Scope}
    for dataset, allowed in ((stored, 200), ("f" * 24, 404)):
        options = {"model": name, "dataset": dataset, "keep": "y"}
        ways = [
            {"json": options},
            {"params": options},
            {"data": options},
            {"files": {option: (None, value) for option, value in options.items()}},
            {"json": {"model": name}, "params": {"dataset": dataset}},
        ]
        for path, way in itertools.product(("/predict", "/forms/predict"), ways):
            answers = {scope: stranger.post(path, headers=key, **way) for scope, key in keys.items()}
            assert problem(answers["predict"]) == (403, "scope_missing")
            assert (answers["train"].status_code, answers["admin"].status_code) == (allowed, allowed)
    tensors = {"inputs": [], "parameters": {"dataset": stored}, "dataset": stored}
    assert stranger.post(f"/v2/models/{name}/infer?dataset={stored}", json=tensors, headers=keys["predict"]).is_error


def test_a_cached_model_is_guarded_and_a_revoked_key_stops_working(keyed, stranger, database, name):
    synthetic.train(keyed.client, name)
    id, key = create_key(database, Scope.PREDICT)
    body = {"model": name, "data": [synthetic.row()]}
    assert stranger.post("/predict", json=body, headers=bearer(key)).status_code == 200
    assert problem(stranger.post("/predict", json=body)) == (401, "key_missing")
    revoke_key(database, id)
    wait_for(lambda: stranger.post("/predict", json=body, headers=bearer(key)).status_code == 401)


def test_a_browser_can_use_a_key(stranger):
    assert stranger.get("/models", headers={"Accept": "text/html"}).headers["WWW-Authenticate"].startswith("Basic")
    assert stranger.get("/models").headers["WWW-Authenticate"].startswith("Bearer")
    assert stranger.get("/models", auth=("anyone", FIRST_KEY)).status_code == 200
    for address in ["/docs", "/openapi.json", *re.findall(r'(?:src|href)="([^"]+)"', stranger.get("/docs").text)]:
        assert address.startswith("/")
        assert stranger.get(address).status_code == 200


def test_callers_do_not_share_idempotency_keys(keyed, database, name):
    keys = [FIRST_KEY, create_key(database, Scope.TRAIN)[1]]
    sent = [synthetic.train(keyed.client, name, headers={"Idempotency-Key": "k", **bearer(key)}) for key in keys]
    assert [answer["version"] for answer in sent] == [1, 2]


def test_the_log_is_json_with_request_ids_and_no_values_or_keys(keyed, name):
    synthetic.train(keyed.client, name)
    cells = {"x0": "private-cell", "x1": 271828.5, "x2": 0}
    given = keyed.client.post("/predict?keep=private-option", json={"model": name, "data": [cells]})
    made = keyed.client.get("/models/private-path", headers={"X-Request-ID": "not an id", **bearer("private-key")})
    keyed.client.get("/health/live", headers={"X-Request-ID": "trace-1"})
    keyed.wait_for_log("trace-1")
    records = {record.get("request_id"): record for record in keyed.log_records}
    assert records[given.headers["X-Request-ID"]]["key_id"] == "environment"
    assert records[made.headers["X-Request-ID"]]["code"] == "key_invalid"
    assert not re.search(f"private|271828|not an id|{FIRST_KEY}", keyed.log)


def test_a_successful_prediction_is_not_logged_by_default(server, name):
    synthetic.train(server.client, name)
    quiet, loud = (synthetic.predict(server.client, ref).headers["X-Request-ID"] for ref in (name, "absent"))
    server.wait_for_log(f'"{loud}"')
    assert f'"{quiet}"' not in server.log


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "[::1]"}, 200),
        ({"Host": "LOCALHOST"}, 200),
        ({"Host": "localhost.foreign.example"}, 403),
        ({"Host": "127.0.0.1.foreign.example:8000"}, 403),
        ({"Host": "foreign.example", "Origin": "http://foreign.example"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_on_loopback_only_the_servers_own_pages_may_call(server, headers, status):
    assert server.client.get("/models", headers=headers).status_code == status


def test_keys_are_needed_off_loopback_and_once_any_has_been_made(tmp_path):
    def guard(**settings):
        with Store(Settings(database_url=f"sqlite:///{tmp_path}/a.db", temp_dir=tmp_path, **settings)) as store:
            return Guard(store)

    assert not guard().needs_keys
    assert guard(host="0.0.0.0", open_on_loopback=True).needs_keys
    with closing(Database(f"sqlite:///{tmp_path}/a.db")) as database:
        revoke_key(database, create_key(database, Scope.ADMIN)[0])
    assert guard().needs_keys
    assert not guard(open_on_loopback=True).needs_keys

    guard(host="0.0.0.0").check_source(b"any.example", None, "/")
    guard(allowed_hosts="odds.example").check_source(b"127.0.0.1:8000", b"https://odds.example", "/")
    with pytest.raises(Forbidden):
        guard(host="0.0.0.0", allowed_hosts="odds.example").check_source(b"any.example", None, "/")


def test_the_server_will_not_start_off_loopback_without_a_key(tmp_path):
    refused = run_command(tmp_path, "serve", "--host", "0.0.0.0", "--port", "0")
    assert refused.returncode != 0
    assert "oddsmith keys create" in refused.stderr


def test_the_command_creates_lists_and_revokes_keys_that_are_stored_hashed(tmp_path):
    key = run_command(tmp_path, "keys", "create", "--scope", "train", "--name", "nightly").stdout.strip()
    with closing(sqlite3.connect(tmp_path / "models_store" / "oddsmith.db")) as database:
        assert key.removeprefix("odd_") not in "".join(database.iterdump())
        [id] = database.execute("SELECT id FROM keys").fetchone()
    assert run_command(tmp_path, "keys", "revoke", id).returncode == 0
    assert re.search(rf"{id} +train .* revoked +nightly", run_command(tmp_path, "keys", "list").stdout)
