import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from wordflip import Run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read_prose(page):
    return CODE_BLOCK.sub("", page.read_text("utf-8"))


def list_anchors(page):
    """Return the anchors that GitHub generates for the page's headings."""
    headings = re.findall(r"^#+ (.+)$", read_prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve_to_one_target(page):
    broken_links = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", read_prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and list_anchors(target).count(anchor) != 1):
            broken_links.append(link)
    assert broken_links == []


def test_tutorial_commands_print_the_documented_output(tmp_path):
    """Run each `sh` block, and look in its output for each line of the next `text` block."""
    shutil.copytree(ROOT / "examples" / "tutorial", tmp_path, dirs_exist_ok=True)
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, content in CODE_BLOCK.findall((ROOT / "docs/tutorial.md").read_text("utf-8")):
        if language == "sh":
            process = subprocess.run(
                ["bash", "-e", "-c", content],
                cwd=tmp_path,
                env=os.environ | {"PATH": search_path, "COLUMNS": "200"},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
            )
            assert process.returncode == int("# exit status 1" in content), process.stdout
        elif language == "text":
            for line in content.splitlines():
                assert " ".join(line.split()) in " ".join(process.stdout.split())
    before, after = (Run.load(tmp_path / name).summary for name in ("runs/first", "hardened/after"))
    assert before.success_rate > 0.5
    assert after.success_rate < 0.15
