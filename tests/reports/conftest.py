import os
import shutil

import pytest
from saved_runs import save_ticket_run

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"The report's tests need one of {', '.join(BROWSERS)} on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(params=[1280, 390], ids=["desktop", "phone"])
def width(request):
    return request.param


@pytest.fixture
def open_report(browser):
    """Open a directory's report. Any request, dialog, error or policy violation fails the test."""
    context = browser.new_context(offline=True)
    context.set_default_timeout(20_000)
    faults = []

    def record_request(request):
        if not (request.is_navigation_request() and request.url.startswith("file:")):
            faults.append(request.url)

    def open_page(directory, width=1280, name="report.html"):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", record_request)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda message: faults.append(message.text))
        page.goto((directory / name).as_uri())
        return page

    yield open_page
    context.close()
    assert faults == []


@pytest.fixture
def ticket_run(tmp_path):
    return save_ticket_run(tmp_path / "tickets")
