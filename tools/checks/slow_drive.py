"""A network drive, as far as a walk can tell: each call of the file system first waits."""

import os
from contextlib import contextmanager, nullcontext
from unittest.mock import patch


class _Entry:
    def __init__(self, entry, wait):
        self._entry, self._wait = entry, wait
        self.name, self.path = entry.name, entry.path
        self.is_dir, self.is_file, self.is_symlink = entry.is_dir, entry.is_file, entry.is_symlink

    def stat(self, **options):
        self._wait()
        return self._entry.stat(**options)


@contextmanager
def slow_drive(folder, wait):
    """`wait` is called before each listing and each status of something under the folder."""
    scandir = os.scandir

    def is_there(path):
        return not isinstance(path, int) and os.fsdecode(path).startswith(str(folder))

    def delayed(call):
        def slowly(path, **options):
            if is_there(path):
                wait()
            return call(path, **options)

        return slowly

    def listing(path):
        if not is_there(path):
            return scandir(path)
        with delayed(scandir)(path) as entries:
            return nullcontext([_Entry(each, wait) for each in entries])

    calls = {name: delayed(getattr(os, name)) for name in ("stat", "lstat", "listdir")}
    with patch.multiple(os, scandir=listing, **calls):
        yield
