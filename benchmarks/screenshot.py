"""Remake docs/images/report.png from the demo: python -m benchmarks.screenshot

Needs Chromium on PATH.
"""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import wordflip

IMAGE = Path(__file__).parents[1] / "docs" / "images" / "report.png"
WIDTH = 1200


def capture_screenshot(report: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 800})
        page.goto(report.as_uri())
        bottom = page.locator("section:has(#by-kind)").evaluate(
            "section => section.getBoundingClientRect().bottom"
        )
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": bottom + 12}
        page.screenshot(path=IMAGE, full_page=True, clip=clip)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        wordflip.demo(out=directory)
        capture_screenshot(Path(directory, "report.html"))
