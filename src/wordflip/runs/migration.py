"""Reads format version 1. Fields that are new since then have defaults."""

import re
import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

from wordflip.runs.metadata import IS_VERSION_1
from wordflip.runs.results import Result
from wordflip.runs.summary import Record, summarise

_BUILT_IN_VERSION = re.compile(r"(?<=natural:)\w+|(?<=thesaurus:)\w+")
_VERSION_2_EDIT_FIELDS = re.compile(r', "kind": "[^"]*", "cost": \d+')
_SINGLE_LABEL_PREFIX = "The model gave the same label to every text"
_MISSING_TARGET_PREFIX = "The model never answered "


def migrate_summary(stored: dict[str, Any], results: Sequence[Result]) -> dict[str, Any]:
    """Keep every stored metric, and derive the newer fields from `results` and the warnings."""
    if stored["format_version"] > 1:
        return stored
    notices = stored.get("findings", [])
    migrated = {name: value for name, value in stored.items() if name != "findings"} | {
        "notices": notices,
        "settings": stored["settings"] | {"kinds": _get_version_1_kinds(stored["settings"])},
        "single_label": any(notice.startswith(_SINGLE_LABEL_PREFIX) for notice in notices),
        "target_predicted": not any(n.startswith(_MISSING_TARGET_PREFIX) for n in notices),
    }
    derived = summarise(results, Record.model_validate(migrated))
    return derived.model_dump() | migrated


def migrate_fingerprint(stored: Mapping[str, Any], current: Mapping[str, Any]) -> Mapping[str, Any]:
    """Version 1 lacked some keys, and identified the built-in rules by their source files."""
    if not stored or "kinds" in stored:
        return stored
    migrated = {**current, **stored, "kinds": _get_version_1_kinds(stored)}
    if "checks" in stored:  # A hardening, which stored no language.
        migrated["meaning check"] = ", ".join(filter(None, migrated.pop("checks"))) or None
        migrated["kinds"] = current["kinds"]
    if re.match(r"py:.+@[0-9a-f]{16}", str(current["model"])):
        # It named a `py:` model without its file's digest, so the spot check must decide.
        migrated["model"] = current["model"]
    for key in ("candidates", "meaning check"):
        if len({_BUILT_IN_VERSION.sub("", str(f.get(key))) for f in (migrated, current)}) == 1:
            migrated[key] = current[key]
    return migrated


def drop_version_2_edit_fields(json_lines: str) -> str:
    """Return training data as version 1 serialized it, so that its digest stays the same."""
    return _VERSION_2_EDIT_FIELDS.sub("", json_lines)


def _get_version_1_kinds(settings: Mapping[str, Any]) -> list[str]:
    return ["synonym", *("sound", "glyph", "split") * (settings.get("language") == "chinese")]


def migrate_store(db: sqlite3.Connection, version: int) -> None:
    """Call before the schema sets the current version."""
    if version == 1:
        db.execute("CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT)")
        db.execute("INSERT OR REPLACE INTO facts VALUES (?, 'true')", [IS_VERSION_1.name])
