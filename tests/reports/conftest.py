"""A headless Chromium, and pages on which any complaint of the browser fails the test."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.conftest import skip_or_fail

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


# Playwright keeps an event loop running in this thread, so it must not outlive a module and meet other tests' loops.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or skip_or_fail("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def open_page(browser):
    contexts, complaints = [], []

    def note(message):
        # An error's status is logged too, and tests ask for those.
        if message.type == "error" and "status of 4" not in message.text:
            complaints.append(message.text)

    def new_page(**options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: complaints.append(error.message))
        return page

    yield new_page
    for context in contexts:
        context.close()
    assert complaints == []
