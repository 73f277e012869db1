"""Errors that users can act on."""

from collections.abc import Iterator
from contextlib import contextmanager


class InterpolationError(ValueError):
    """A problem that the user can fix. The message is one sentence: the cause, then the fix."""


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Around the import of an optional package."""
    try:
        yield
    except ImportError as error:
        raise InterpolationError(
            f"This needs the {error.name} package; in the ABC-Inter folder, "
            f'install it with: pip install ".[{name}]"'
        ) from error
