"""Template rendering. The content security policy allows only the inline style and script."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordflip.data.label_sets import format_label

if TYPE_CHECKING:
    from jinja2 import Environment

TEMPLATES, SCRIPTS = Path(__file__).with_name("templates"), Path(__file__).with_name("scripts")
_SCRIPT_ORDER = (
    "common",
    "flips",
    "diff",
    "verdicts",
    "export",
    "figures",
    "tables",
    "list",
    "main",
)
"""An offline page cannot import files, so these are joined into one module."""


def render_page(template: str, has_script: bool = False, **values: Any) -> str:
    style = (TEMPLATES / "report.css").read_text("utf-8")
    names = _SCRIPT_ORDER if has_script else ()
    script = "\n".join((SCRIPTS / f"{name}.js").read_text("utf-8") for name in names)
    policy = (
        f"default-src 'none'; style-src {_format_csp_hash(style)}; "
        f"script-src {_format_csp_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    return render_template(template, style=style, script=script, policy=policy, **values)


def render_template(template: str, **values: Any) -> str:
    markup = _get_environment().get_template(template).render(values)
    # These characters are invalid in XML and HTML. Embedded JSON is already escaped.
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]", "\ufffd", markup)


def _format_csp_hash(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"


@cache
def _get_environment() -> Environment:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters["percent"] = lambda x: "–" if x is None else f"{x:.1%}"
    environment.filters["span"] = lambda ends: f"{ends[0] * 100:.1f} to {ends[1]:.1%}"
    environment.filters["number"] = "{:,.0f}".format
    environment.filters["counted"] = lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}"
    environment.filters["split_quotes"] = re.compile(r"(`[^`]+`|“[^”]+”)").split
    environment.filters["label"] = format_label
    return environment
