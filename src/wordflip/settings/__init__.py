"""Setting declarations, from which CLI options and keyword types are both generated."""

from wordflip.settings.attack import DataSettings, EditSettings, SearchSettings, Settings
from wordflip.settings.group import Group
from wordflip.settings.model import ModelSettings

__all__ = ["DataSettings", "EditSettings", "Group", "ModelSettings", "SearchSettings", "Settings"]
