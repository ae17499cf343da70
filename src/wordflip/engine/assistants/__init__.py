"""The rewriter and the judge of a run. Imported only if the settings name one."""

from wordflip.engine.assistants.group import Assistants, open_assistants

__all__ = ["Assistants", "open_assistants"]
