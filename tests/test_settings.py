import re
from pathlib import Path

import pytest

from oddsmith.errors import InvalidInput
from oddsmith.limits import Limits
from oddsmith.settings import Settings


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_docs_list_exactly_the_settings_with_their_defaults():
    page = (Path(__file__).parents[1] / "docs" / "settings.md").read_text()
    documented = dict(re.findall(r"^\| `ODDSMITH_(\w+)` \| ([^|]*) \|", page, re.MULTILINE))
    assert {name.lower() for name in documented} == set(Settings.model_fields)
    for name, field in Settings.model_fields.items():
        if type(field.default) in (int, float):
            assert documented[name.upper()].split()[0].replace(",", "") == str(field.default), name


def test_arguments_beat_variables_which_beat_the_env_file(tmp_path, monkeypatch):
    lines = ["ODDSMITH_PORT=1", "ODDSMITH_WORKERS=1", "ODDSMITH_MAX_ROWS=7", "ODDSMITH_API_KEY=", "POSTGRES_PASSWORD=x"]
    (tmp_path / ".env").write_text("\n".join(lines))
    monkeypatch.setenv("ODDSMITH_PORT", "2")
    monkeypatch.setenv("ODDSMITH_WORKERS", "2")
    monkeypatch.setenv("ODDSMITH_ALLOWED_HOSTS", "A.example, b.example")
    settings = Settings.load(port=3, workers=None)
    assert (settings.port, settings.workers, settings.api_key) == (3, 2, None)
    assert settings.limits == Limits(max_rows=7)
    assert settings.allowed_hosts == ["a.example", "b.example"]


def test_a_bad_setting_is_named_but_not_shown(monkeypatch):
    monkeypatch.setenv("ODDSMITH_API_KEY", "hunter2")
    with pytest.raises(InvalidInput, match="ODDSMITH_API_KEY: A key needs at least 16") as raised:
        Settings.load()
    assert "hunter2" not in raised.value.detail


@pytest.mark.parametrize("file", ["Dockerfile", "docker-compose.yml", "docs/deployment.md"])
def test_deployment_files_name_only_real_settings(file):
    named = re.findall(r"ODDSMITH_(\w+)", (Path(__file__).parents[1] / file).read_text())
    assert named
    assert {name.lower() for name in named} <= set(Settings.model_fields)


def test_the_port_that_kubernetes_sets_for_a_service_is_ignored(tmp_path, monkeypatch):
    monkeypatch.setenv("ODDSMITH_PORT", "tcp://10.96.0.7:80")
    assert Settings.load().port == 8000
    (tmp_path / ".env").write_text("ODDSMITH_PORT=9000")
    assert Settings.load().port == 9000


@pytest.mark.parametrize(
    ("given", "path"), [("/", ""), ("odds", "/odds"), ("/ml/odds/", "/ml/odds"), ("//odds", "/odds")]
)
def test_a_root_path_is_taken_as_people_write_it(given, path):
    assert Settings.load(root_path=given).root_path == path


@pytest.mark.parametrize(
    "setting", [{"root_path": "https://odds.example/odds"}, {"root_path": "/a/../b"}, {"trusted_proxies": "nginx"}]
)
def test_a_proxy_setting_that_cannot_work_is_refused(setting):
    with pytest.raises(InvalidInput, match=next(iter(setting)).upper()):
        Settings.load(**setting)
