"""How long work reports to whoever shows it."""

from collections.abc import Callable, Iterable
from typing import TypeAlias, TypeVar

Result = TypeVar("Result")

# Called with the name of the step, the items done and the items in all.
Progress: TypeAlias = Callable[[str, int, int], None]


def no_progress(step: str, done: int, total: int) -> None:
    """Show nothing."""


def reporting(results: Iterable[Result], step: str, total: int, progress: Progress) -> list[Result]:
    """Collect results, and report each as it comes."""
    collected = []
    for each in results:
        collected.append(each)
        progress(step, len(collected), total)
    return collected
