"""Reports as saved files, and the home page's forms, in a real browser."""

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.deployment.programs import BEHIND_NGINX, nginx
from tests.reports.answers import LOANS, MARKUP, ODD_LEVELS, ODD_NAMES, html, odd_table

PHONE, LAPTOP = ({"width": width, "height": 800} for width in (360, 1280))
A4_TEXT = {"width": 688, "height": 1000}
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"
CUT_TABLES = "[...document.querySelectorAll('.scroll')].filter(box => box.scrollWidth > box.clientWidth + 1).length"
KEY = "a-key-for-the-browser-tests-0123456789"


@pytest.fixture
def show(open_page, tmp_path):
    page = open_page(offline=True)

    def show_saved(name):
        path = tmp_path / f"{name}.html"
        path.write_text(html(name), "utf-8")
        page.goto(path.as_uri())
        return page

    return show_saved


def test_reports_fit_a_phone_a_laptop_and_paper(show):
    for name in ("odd_model", "odd_evaluation", "odd_cv", "classes", "wide"):
        page = show(name)
        for media, size in (("screen", PHONE), ("screen", LAPTOP), ("print", A4_TEXT)):
            page.emulate_media(media=media)
            page.set_viewport_size(size)
            assert page.evaluate(OVERFLOW) <= 0, (name, size)
        assert page.evaluate(CUT_TABLES) == 0, name


def test_names_and_levels_stay_text(show):
    for name, texts in (("odd_model", ODD_NAMES), ("odd_lda", ODD_NAMES), ("odd_evaluation", ODD_LEVELS)):
        page = show(name)
        shown = page.inner_text("main")
        assert [text for text in texts if text.strip() not in shown] == []
        assert page.locator("img, script, b, i").count() == 0


def test_each_name_in_a_forest_plot_is_level_with_its_dot(show):
    page = show("odd_model")
    page.set_viewport_size(PHONE)
    plot = page.locator(".forest").first
    names = [name.bounding_box() for name in plot.locator(".names li").all()]
    dots = plot.locator("path[stroke-width='9']").evaluate_all(
        """paths => paths.flatMap(path => [...path.getAttribute('d').matchAll(/M (\\S+) (\\S+)/g)]
            .map(([, x, y]) => new DOMPoint(x, y).matrixTransform(path.getScreenCTM()).y))"""
    )
    assert sorted(dots) == pytest.approx([name["y"] + name["height"] / 2 for name in names], abs=1)


def submit(page, form, file, target=None, **fields):
    form = page.locator(f"#{form}")
    form.locator("[name=data]").set_input_files(file)
    if target:
        form.locator("select[name=target]").select_option(target)
    for field, text in fields.items():
        form.locator(f"[name={field}]").fill(text)
    form.locator("button").click()


@pytest.fixture
def site(start_server, tmp_path):
    """A server with a key, and the address of its home page behind nginx, with TLS and a prefix."""
    server = start_server(api_key=KEY, **BEHIND_NGINX)
    with nginx(tmp_path, server) as proxy:
        yield server, f"{proxy.url}/"


def test_compare_train_evaluate_promote_and_score_with_a_key(open_page, site):
    server, home = site
    page = open_page(http_credentials={"username": "", "password": KEY}, ignore_https_errors=True)
    page.goto(home)
    submit(page, "cv", LOANS, "default")
    expect(page.locator("h1")).to_have_text("3 estimators compared", timeout=60_000)

    page.get_by_role("link", name="Oddsmith").click()
    submit(page, "train", LOANS, "default", name="risk")
    page.wait_for_url("**/models/risk:1/report")
    expect(page.get_by_role("img", name="Odds ratios")).to_be_visible()

    page.get_by_role("link", name="Evaluate, score, promote").click()
    page.get_by_role("button", name="Promote").click()
    expect(page.locator("#models .tag")).to_have_text("production")
    with page.expect_download() as download:
        submit(page, "predict", LOANS, keep="id")
    answer = server.client.post("/predict", files={"data": LOANS.read_bytes()}, data={"model": "risk@production"})
    scored = pl.read_csv(download.value.path())
    assert scored["probability"].to_list() == [row["probability"] for row in answer.json()["predictions"]]
    assert scored["id"].equals(pl.read_csv(LOANS)["id"])

    submit(page, "evaluate", LOANS)
    page.wait_for_url("**/evaluations/*/report")
    expect(page.get_by_role("img", name="ROC", exact=True)).to_be_visible()
    assert server.client.get("/datasets").json()["items"] == []

    page.goto(home)
    page.get_by_role("link", name="API", exact=True).click()
    listing = page.locator("#operations-Models-list_models")
    listing.locator("button").first.click()
    with page.expect_response(f"{home}models?*") as listed:
        listing.get_by_role("button", name="Execute").click()
    assert listed.value.json()["items"][0]["model"] == "risk:1"


def test_the_form_reads_a_file_as_the_service_does_and_recovers_from_an_error(open_page, server, tmp_path, name):
    path = tmp_path / "export.csv"
    path.write_text(odd_table().write_csv(separator=";"), "gb18030")
    page = open_page(viewport=PHONE)
    page.goto(server.url)
    form = page.locator("#train")
    form.locator("[name=data]").set_input_files(path)
    expect(form.get_by_role("status")).to_contain_text("encoding", timeout=60_000)

    form.get_by_text("More options").click()
    form.locator("[name=encoding]").fill("gb18030")
    form.locator("[name=name]").fill(name)
    form.locator("select[name=target]").select_option(MARKUP)
    assert form.locator("[name=target] option").all_inner_texts()[1:7] == ODD_NAMES
    assert page.evaluate(OVERFLOW) <= 0
    form.locator("button").click()
    expect(page.get_by_role("alert")).to_contain_text(MARKUP, timeout=60_000)

    page.go_back()
    expect(form.locator("select[name=target]")).to_have_value(MARKUP, timeout=60_000)
    form.locator("select[name=target]").select_option("<i>y</i>")
    form.locator("button").click()
    page.wait_for_url(f"**/models/{name}:1/report")


def test_the_forms_show_the_warnings_about_a_file(open_page, server, tmp_path, name):
    path = tmp_path / "noted.csv"
    path.write_text(LOANS.read_text() + "\nSource: <b>a synthetic table</b>\n")
    server.client.post("/train", files={"data": LOANS.read_bytes()}, data={"target": "default", "name": name})
    page = open_page()
    page.goto(server.url)
    page.locator("#train [name=data]").set_input_files(path)
    expect(page.locator("#train .table-warnings")).to_contain_text("<b>a synthetic table</b>", timeout=60_000)
    page.goto(f"{server.url}/?name={name}")
    with page.expect_download() as download:
        submit(page, "predict", path)
    assert download.value.suggested_filename == f"{name}-1-predictions.csv"
    expect(page.locator("#predict .table-warnings")).to_contain_text("taken as notes")
