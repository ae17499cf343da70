"""The gate's JUnit and Markdown files: a rerun replaces only its own content."""

import os
import re
from pathlib import Path

from wordflip.errors import InputError
from wordflip.files import (
    RESERVED_NAMES,
    FileFormat,
    append_text,
    check_conflicts,
    check_output,
    explain_write_errors,
    is_same_file,
    is_stream,
    is_within,
    resolve_path,
    write_output,
)
from wordflip.settings.gate import GateSettings

_JUNIT = FileFormat(
    "JUnit file",
    rb'<\?xml[^>]*>\s*<testsuites[^>]*>\s*<testsuite [^>]*\bname="wordflip"(?!.*<testsuite )',
)
_SUMMARY_PATTERN = (
    r"## wordflip(?:: gate [a-z]+)?\n\n(?=- pass: |- \*\*FAIL|`+ .*\| Figure \|)"
    r"(?:(?:- pass: |- \*\*FAIL\*\*: |\||`+ |Warning: |Row \d|Finding \d)[^\n]*\n|\n)*+\Z"
)
_MARKDOWN = FileFormat("Markdown summary", _SUMMARY_PATTERN.encode())


class GateOutputs:
    def __init__(self, settings: GateSettings, inputs: list[Path], out: Path | None) -> None:
        """Resolve both paths and refuse any conflict. Nothing is written yet."""
        self._junit = settings.junit and resolve_path(settings.junit)
        self._markdown = settings.markdown and resolve_path(settings.markdown)
        run_files = [out / name for name in sorted(RESERVED_NAMES)] if out else []
        check_conflicts({"--junit": self._junit, "--markdown": self._markdown}, inputs + run_files)
        if self._junit:
            check_output(self._junit, _JUNIT)
        self._is_append_only = False
        if path := self._markdown:
            self._is_append_only = is_stream(path) or _is_step_summary(path)
            is_markdown = Path(os.path.realpath(path)).suffix.lower() in (".md", ".markdown")
            is_document = is_markdown and not any(is_within(path, parent) for parent in inputs)
            check_output(path, None if self._is_append_only or is_document else _MARKDOWN)

    def write_placeholders(self, junit: str, markdown: str) -> None:
        """Write what remains if the process dies. Content that cannot be replaced is skipped."""
        if self._markdown and not self._is_append_only:
            _replace_summary(self._markdown, markdown)
        elif self._markdown and not is_stream(self._markdown):
            append_text(self._markdown, "")  # An unwritable file fails before any query.
        if self._junit and not is_stream(self._junit):
            write_output(self._junit, junit, _JUNIT)

    def write_results(self, junit: str, markdown: str) -> None:
        if self._junit:
            write_output(self._junit, junit, _JUNIT)
        if self._markdown and self._is_append_only:
            has_content = self._markdown.is_file() and self._markdown.stat().st_size > 0
            append_text(self._markdown, "\n" * has_content + markdown)
        elif self._markdown:
            _replace_summary(self._markdown, markdown)


def _is_step_summary(path: Path) -> bool:
    """A container may be given GitHub's file without the variable, so its name counts too."""
    variable = os.environ.get("GITHUB_STEP_SUMMARY")
    if variable and is_same_file(path, Path(variable)):
        return True
    return re.fullmatch(r"step_summary(_[\w-]+)?", path.name) is not None


def _replace_summary(path: Path, summary: str) -> None:
    """Replace an earlier summary at the end of `path`, and keep all other content."""
    with explain_write_errors(path):
        try:
            content = path.read_bytes().decode() if path.exists() else ""
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text. Choose another --markdown.") from None
    preserved = re.sub(f"(?ms)^{_SUMMARY_PATTERN}", "", content)
    if preserved and not preserved.endswith("\n\n"):
        preserved += "\n" if preserved.endswith("\n") else "\n\n"
    write_output(path, preserved + summary, None)
