"""What a reader does on a page, and reads from it."""

import csv
import io
import re


def read_figure(page, name):
    return page.locator(f"main [data-figure={name}]").first.text_content()


def download_file(page, button, path):
    with page.expect_download() as download:
        page.click(button)
    download.value.save_as(path)
    return path


def read_csv(path):
    return list(csv.DictReader(io.StringIO(path.read_bytes().decode("utf-8-sig"), "")))


def get_listed_rows(page):
    heads = page.locator("#flips .head small").all_text_contents()
    return [int(re.match(r"row (\d+)", head)[1]) for head in heads]


def read_table(page, selector):
    return page.locator(f"{selector} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    )


def reject_listed_flips(page, indices):
    for index in indices:
        page.locator("#flips .verdict").nth(index).click()


def fits_viewport(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
