"""Test a text classifier from its labels alone."""

import importlib
from typing import TYPE_CHECKING, Any

from wordflip.errors import InputError, ModelError, WordflipError

if TYPE_CHECKING:
    from wordflip.api import detect as detect
    from wordflip.api.attack import attack as attack
    from wordflip.api.compare import compare as compare
    from wordflip.api.demo import demo as demo
    from wordflip.api.estimate import Estimate as Estimate
    from wordflip.api.estimate import estimate as estimate
    from wordflip.api.explain import explain as explain
    from wordflip.api.gate import assert_robust as assert_robust
    from wordflip.api.harden import harden as harden
    from wordflip.api.replay import diff as diff
    from wordflip.api.replay import replay as replay
    from wordflip.api.report import report as report
    from wordflip.data import load_rows as load_rows
    from wordflip.defend.chinese import SoundAndShape as SoundAndShape
    from wordflip.detection.model import Detector as Detector
    from wordflip.gate import GateError as GateError
    from wordflip.hardening.hardening import Hardening as Hardening
    from wordflip.runs.explanation import Explanation as Explanation
    from wordflip.runs.results import Result as Result
    from wordflip.runs.run import Run as Run
    from wordflip.settings import Settings as Settings

# Imported on first use, to minimize CLI startup time.
_EXPORT_MODULES = {
    "assert_robust": "api.gate",
    "attack": "api.attack",
    "compare": "api.compare",
    "demo": "api.demo",
    "diff": "api.replay",
    "estimate": "api.estimate",
    "explain": "api.explain",
    "harden": "api.harden",
    "load_rows": "data",
    "replay": "api.replay",
    "report": "api.report",
    "Estimate": "api.estimate",
    "Detector": "detection.model",
    "Explanation": "runs.explanation",
    "GateError": "gate",
    "Hardening": "hardening.hardening",
    "Result": "runs.results",
    "Run": "runs.run",
    "Settings": "settings",
    "SoundAndShape": "defend.chinese",
}

__all__ = ["InputError", "ModelError", "WordflipError", "detect"]
__all__ += list(_EXPORT_MODULES)


def __getattr__(name: str) -> Any:
    if name == "detect":
        return importlib.import_module("wordflip.api.detect")
    if name not in _EXPORT_MODULES:
        raise AttributeError(f"module 'wordflip' has no attribute {name!r}")
    return getattr(importlib.import_module(f"wordflip.{_EXPORT_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
