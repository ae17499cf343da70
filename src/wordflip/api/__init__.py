"""The public functions behind the commands. Only this package composes the others."""
