"""The home page, the reports and the forms over HTTP. tests/reports has them in a browser."""

import re
from html import unescape

import pytest

from benchmarks.reliability.processes import run_command
from oddsmith.api.pages import PAGE_LENGTH

BROWSER = {"Accept": "text/html,*/*;q=0.8"}
TABLE = b"x,y\n0,0\n1,0\n2,1\n3,0\n4,1\n5,0\n6,1\n7,1\n"


def post(client, form, table=TABLE, **fields):
    return client.post(f"/forms/{form}", files={"data": ("d.csv", table)}, data=fields, headers=BROWSER)


def test_a_form_leads_to_a_report_that_can_be_downloaded(server, name):
    client = server.client
    trained = post(client, "train", target="y", name=name, estimator="", exclude="")
    assert (trained.status_code, trained.headers["location"]) == (303, f"/models/{name}:1/report")
    evaluated = post(client, "evaluate", model=name)
    validated = post(client, "cv", target="y", estimator=["lda", "qda"], folds="2", refit="true", name=name)

    for made in (trained, evaluated, validated):
        served = client.get(made.headers["location"])
        assert served.headers["content-type"] == "text/html; charset=utf-8"
        assert served.headers["content-security-policy"].startswith("default-src 'none'")
        assert "unsafe" not in served.headers["content-security-policy"]
        assert f'href="/?name={name}&amp;version=' in served.text
        saved = client.get(made.headers["location"], params={"download": True})
        assert re.fullmatch(r'attachment; filename="[\w-]+\.html"', saved.headers["content-disposition"])
        assert 'href="/' not in saved.text
    assert len(re.findall(r'href="/evaluations/\w+/report"', client.get("/", params={"name": name}).text)) == 2


def test_the_home_page_lists_every_version_a_page_at_a_time(server, name):
    for _ in range(PAGE_LENGTH + 1):
        post(server.client, "train", target="y", name=name)
    first = server.client.get("/", params={"name": name}).text
    second = server.client.get(unescape(re.search(r'href="([^"]*)">Older models', first)[1])).text
    listed = [re.findall(rf'href="/models/{name}:(\d+)/report"', page) for page in (first, second)]
    assert listed == [[str(version) for version in range(PAGE_LENGTH + 1, 1, -1)], ["1"]]
    assert "Older models" not in second
    about_the_oldest = server.client.get("/", params={"name": name, "version": 1}).text
    assert re.findall(r'<option value="([^"]*)" selected', about_the_oldest) == [f"{name}:1", f"{name}:1", "1"]


@pytest.mark.parametrize(
    ("path", "status", "code"),
    [
        ("/models/absent/report", 404, "model_not_found"),
        ("/evaluations/absent/report", 404, "evaluation_not_found"),
        ("/?name=<b>", 422, "invalid_name"),
        ("/?models=x", 422, "invalid_cursor"),
    ],
)
def test_an_error_is_a_page_for_a_browser_and_a_problem_for_a_program(server, path, status, code):
    page, problem = server.client.get(path, headers=BROWSER), server.client.get(path)
    assert (page.status_code, problem.status_code, problem.json()["code"]) == (status, status, code)
    assert page.headers["content-type"].startswith("text/html")
    assert f"<code>{code}</code>" in page.text


def test_an_error_page_lists_the_faulty_cells(server):
    table = b"x,y\n" + b"".join(b"%d.5,%d\n" % (row, row % 2) for row in range(50)) + b"12O5,1\n"
    page = post(server.client, "train", table, target="y")
    assert page.status_code == 422
    assert re.search(r'<td class="number">51</td><td>x</td>', page.text)


@pytest.mark.parametrize("form", ["train", "cv", "evaluate", "predict", "columns", "alias"])
def test_an_empty_form_is_refused_with_a_page(server, form):
    page = server.client.post(f"/forms/{form}", headers=BROWSER)
    assert page.status_code == 422
    assert 'role="alert"' in page.text


def test_only_an_admin_key_can_promote(start_server):
    server = start_server(api_key="the-admin-key-of-the-page-tests-0123456789")
    post(server.client, "train", target="y", name="risk")
    key = run_command(server.folder, "keys", "create", "--scope", "train").stdout.strip()
    form = {"name": "risk", "alias": "production", "version": "1"}

    refused = server.client.post("/forms/alias", data=form, auth=("", key))
    assert (refused.status_code, refused.json()["code"]) == (403, "scope_missing")
    assert server.client.get("/models/risk@production/report").status_code == 404
    assert server.client.post("/forms/alias", data=form).status_code == 303
    assert "production" in server.client.get("/models/risk@production/report", auth=("", key)).text
