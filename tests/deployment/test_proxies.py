import re
import ssl
from urllib.parse import urljoin

import httpx
import pytest

from benchmarks.reliability import synthetic
from benchmarks.reliability.processes import Server
from benchmarks.reliability.synthetic import problem
from oddsmith.api.proxies import Proxy, route_path
from oddsmith.cli import main
from oddsmith.settings import Settings
from tests.deployment.programs import BEHIND_NGINX, nginx

KEY = "a-key-for-the-proxy-tests"


@pytest.fixture(scope="module")
def behind(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("behind"), api_key=KEY, **BEHIND_NGINX) as server:
        synthetic.train(server.client, "risk")
        yield server


@pytest.fixture(scope="module")
def proxy(behind):
    with nginx(behind.folder, behind) as running:
        yield running


@pytest.fixture(scope="module")
def outside(behind, proxy):
    trusted = ssl.create_default_context(cafile=proxy.certificate)
    options = {"headers": behind.client.headers, "verify": trusted, "timeout": 60, "trust_env": False}
    with httpx.Client(base_url=proxy.url, **options) as client:
        yield client


def followed(client, response):
    return client.get(urljoin(str(response.url), response.headers["Location"]))


def test_every_location_leads_back_through_the_proxy(outside, proxy, name):
    made = synthetic.post_table(outside, "/train", target="y", name=name)
    assert followed(outside, made).json() == made.json()
    job = synthetic.post_table(outside, "/train", headers=synthetic.AS_JOB, target="y")
    assert followed(outside, job).json()["id"] == job.json()["id"]
    slashed = outside.get("/models/", params={"name": name})
    assert str(followed(outside, slashed).raise_for_status().url) == f"{proxy.url}/models?name={name}"


def test_the_links_of_pages_and_of_the_explorer_have_the_prefix(outside):
    for path in ("/", "/?name=risk&version=1", "/models/risk/report", "/models/absent/report", "/docs"):
        page = outside.get(path, headers={"Accept": "text/html"})
        links = re.findall(r"""(?:href=|src=|action=|url: )["'](/[^"']*)""", page.text)
        assert links
        assert [link for link in links if not link.startswith("/oddsmith/")] == []
    assert outside.get("/openapi.json").json()["servers"] == [{"url": "/oddsmith"}]
    assert 'href="/' not in outside.get("/models/risk/report?download=true").text


def test_only_the_public_sites_own_pages_may_call(outside, behind):
    def ask(client, **headers):
        return client.get("/models", headers={name.replace("_", "-"): value for name, value in headers.items()})

    assert ask(outside, Host="odds.example", Origin="https://odds.example").status_code == 200
    assert problem(ask(outside, Host="odds.example", Origin="http://odds.example")) == (403, "foreign_origin")
    assert problem(ask(outside, Host="other.example")) == (403, "foreign_host")
    refused = ask(outside, Host="odds.example", Origin="https://other.example")
    assert "ODDSMITH_ALLOWED_HOSTS" in refused.json()["detail"]


def test_the_prefix_may_be_passed_on_and_opens_nothing(behind):
    anonymous = {"Authorization": ""}
    for root in ("", "/oddsmith"):
        record = {"model": "risk", "data": [synthetic.row()]}
        assert behind.client.post(f"{root}/predict", json=record).status_code == 200
        assert behind.client.get(f"{root}/v2/models/absent").json().keys() == {"error"}
        assert behind.client.get(f"{root}/health/ready", headers=anonymous).status_code == 200
        assert problem(behind.client.get(f"{root}/models", headers=anonymous)) == (401, "key_missing")
    assert problem(behind.client.get("/oddsmith/oddsmith/models")) == (404, "route_not_found")
    assert behind.client.get("/oddsmith").status_code == 200


def adapted(path="/", peer="10.0.0.5", **settings):
    scope = {"path": path, "client": (peer, 1), "scheme": "http"}
    headers = {b"host": b"inner", b"x-forwarded-host": b"outer, between", b"x-forwarded-proto": b"https"}
    Proxy(Settings(**settings), {"models"}).adapt(scope, headers)
    return route_path(scope), scope["scheme"], headers[b"host"]


def test_forwarded_headers_count_only_from_a_trusted_address():
    assert adapted(trusted_proxies="10.0.0.0/8") == ("/", "https", b"outer")
    assert adapted(peer="::ffff:10.0.0.5", trusted_proxies="::1, 10.0.0.5") == ("/", "https", b"outer")
    assert adapted(trusted_proxies="10.0.0.6") == adapted() == ("/", "http", b"inner")


def test_a_prefix_that_starts_like_a_route_is_left_to_the_proxy():
    assert adapted("/models/risk", root_path="/models")[0] == "/models/risk"
    assert adapted("/model/models", root_path="/model")[0] == "/models"
    assert adapted("/models", root_path="/model")[0] == "/models"


def test_the_command_line_takes_an_authority_for_a_server_on_localhost(proxy, monkeypatch, capsys):
    def list_models():
        with pytest.raises(SystemExit) as ended:
            main(["models", "list", "--url", proxy.url])
        return ended.value.code, "".join(capsys.readouterr())

    monkeypatch.setenv("ODDSMITH_API_KEY", KEY)
    monkeypatch.setattr("time.sleep", lambda _: None)
    status, output = list_models()
    assert status != 0
    assert "SSL_CERT_FILE" in output
    monkeypatch.setenv("SSL_CERT_FILE", str(proxy.certificate))
    status, output = list_models()
    assert (status, "risk:1" in output) == (0, True)
