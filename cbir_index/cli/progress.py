"""A progress bar on stderr, when that is a terminal."""

import sys
import time
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_QUIET_SECONDS = 0.3  # Short work shows nothing, and does not pay for importing Rich.


class TerminalProgress:
    def __init__(self) -> None:
        self._shown_from = (
            time.monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else float("inf")
        )
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID] = {}

    def __call__(self, step: str, done: int, total: int) -> None:
        if time.monotonic() < self._shown_from:
            return
        bars = self._bars = self._bars or _start_bars()
        if step not in self._tasks:
            self._tasks[step] = bars.add_task(step, total=total, completed=done, rate="")
        task = self._tasks[step]
        speed = bars.tasks[task].speed
        bars.update(task, completed=done, total=total, rate=f"{speed:,.0f}/s" if speed else "")
        if bars.finished:  # A question may follow, and the bars would paint over its answer.
            bars.stop()
            self._bars, self._tasks = None, {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bars:
            self._bars.stop()


def _start_bars() -> "Progress":
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "{task.fields[rate]}",
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bars.start()
    return bars
