"""How long work reports to whoever shows it."""

from collections.abc import Callable
from typing import TypeAlias

# Called with the name of the step, the items done and the items in all.
Progress: TypeAlias = Callable[[str, int, int], None]


def no_progress(step: str, done: int, total: int) -> None:
    """Show nothing."""
