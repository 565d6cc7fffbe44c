"""The file that holds what was fitted for one space."""

import io

import numpy as np

from cbir_index.spaces.space import Fit
from cbir_index.store.files import Checksum, write_checked


def pack(arrays: Fit) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack(data: bytes) -> Fit:
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return dict(arrays)


def write_fit(folder: str, space: str, fit: Fit) -> Checksum:
    return write_checked(folder, f"{space}-fit.npz", lambda file: file.write(pack(fit)))
