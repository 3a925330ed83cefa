"""Make docs/report.png: the top of a model's report on examples/loans.csv. It needs Playwright and chromium."""

import shutil
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

from oddsmith.operations.aliases import set_alias
from oddsmith.operations.models import get_model
from oddsmith.operations.store import Store
from oddsmith.operations.work import Work, perform
from oddsmith.reports.documents import report_html
from oddsmith.settings import Settings
from oddsmith.tables import Payload

ROOT = Path(__file__).parents[1]
WIDTH, SCALE, MARGIN = 1040, 1.5, 16


def draw_report():
    table = Payload(ROOT / "examples" / "loans.csv", "csv", None)
    with TemporaryDirectory() as folder, Store(Settings(database_url=f"sqlite:///{folder}/picture.db")) as store:
        perform(store, Work("train", {"target": "default", "name": "risk"}, table))
        set_alias(store, "risk", "production", 1)
        return report_html(get_model(store, "risk"))


def photograph(html, chromium):
    """The page, down to the end of its first plot."""
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        page = browser.new_page(viewport={"width": WIDTH, "height": 1000}, device_scale_factor=SCALE)
        page.set_content(html)
        plot = page.locator("figure").first.bounding_box()
        return page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": plot["y"] + plot["height"] + MARGIN})


if __name__ == "__main__":
    picture = photograph(draw_report(), shutil.which("chromium") or sys.exit("There is no chromium on PATH."))
    few_colors = Image.open(BytesIO(picture)).quantize(method=Image.Quantize.MAXCOVERAGE)
    few_colors.save(ROOT / "docs" / "report.png", optimize=True)
