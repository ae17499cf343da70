"""Declared versions of the components that produce results.

Raise a component's version when its behaviour changes: only the cells that use it are rerun.
"""

VERSIONS: dict[str, int] = {}
"""Keys are "engine", or the name of a method, victim, data set or benchmark. The default is 1."""


def get_version_suffix(*components):
    """Return the suffix of a cache key, such as "@bayes=2". It is empty if all are at version 1."""
    versions = ((name, VERSIONS.get(name, 1)) for name in sorted(set(components)))
    return "".join(f"@{name}={version}" for name, version in versions if version > 1)
