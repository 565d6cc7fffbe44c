"""What the benchmarks share: the data folder, timing, and printing a figure beside its target."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

CBIR = str(Path(sys.executable).parent / "cbir")


def data(name):
    """One of the image sets in the folder `CBIR_DATA`."""
    if "CBIR_DATA" not in os.environ:
        sys.exit("Set CBIR_DATA to the folder of image sets; docs/benchmarks.md describes it.")
    return Path(os.environ["CBIR_DATA"]).resolve() / name


def photos(name):
    return sorted(data(name).glob("*/*.jpg"))


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="cbir-bench-") as folder:
        yield Path(folder).resolve()


def seconds(work, repeat=1):
    """The median time of a call."""
    times = []
    for _ in range(repeat):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def run(*command):
    """Run a program and return what it printed."""
    done = subprocess.run(
        [*map(str, command)], capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    if done.returncode:
        sys.exit(f"{command} failed: {done.stderr}")
    return done.stdout


def show(name, value, *, at_least=None, at_most=None):
    """Print a figure, and whether it meets its target."""
    verdict = ""
    if at_least is not None:
        verdict = f"target ≥ {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        verdict = f"target ≤ {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    figure = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    print(f"{name:<76} {figure:>9}  {verdict}", flush=True)
