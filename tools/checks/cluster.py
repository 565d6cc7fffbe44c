"""A real Dask scheduler and workers on 127.0.0.1, started as docs/scale.md says."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

import distributed


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running_cluster(folder, *worker_options, protocol="tcp"):
    """Yields the scheduler's address and a client. Two workers have one thread each."""
    port = free_port()
    address = f"{protocol}://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [
        ["scheduler", "--port", str(port), "--protocol", protocol, *local],
        ["worker", address, "--nworkers", "2", "--nthreads", "1", *local, *worker_options],
    ]
    with open(folder / "dask.log", "w") as log:
        processes = [
            subprocess.Popen(
                [sys.executable, "-m", "dask", *each],
                stderr=log,
                cwd=folder,
                start_new_session=True,
            )
            for each in commands
        ]
    try:
        with distributed.Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield address, client
    finally:
        for process in processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
