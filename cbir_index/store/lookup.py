"""`feedback.lookup`: all folded feedback as NumPy arrays, end to end, and then their CRC-32."""

import io
import math
import mmap
import os
import zlib
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints
from cbir_index.errors import DamageError
from cbir_index.store.files import replacing, version_of
from cbir_index.store.layout import FEEDBACK, FEEDBACK_MARK
from cbir_index.store.members import MEMBER, Members, index_members

_ALIGNMENT = 64


class Lookup(NamedTuple):
    journal_offset: int
    retrieved_keys: Ints  # sorted
    retrieved_counts: Ints
    members: Members


def write_lookup(folder: str, lookup: Lookup) -> None:
    body, path = io.BytesIO(), os.path.join(folder, FEEDBACK)
    for array in (np.array([lookup.journal_offset]), *lookup[1:3], *lookup.members):
        np.save(body, array)
        body.write(bytes(-body.tell() % _ALIGNMENT))
    with replacing(path) as file:
        file.write(body.getbuffer())
        file.write(zlib.crc32(body.getbuffer()).to_bytes(4))
    # While the file stays as this mark says, readers need not read all of it to check it.
    with open(os.path.join(folder, FEEDBACK_MARK), "w", encoding="ascii") as mark:
        mark.write(repr(version_of(path)))


def read_lookup(folder: str, *, thorough: bool = False) -> Lookup:
    """Map the file. Without one, all feedback is still in the journal."""
    path = os.path.join(folder, FEEDBACK)
    if (version := version_of(path)) is None:
        nothing = np.empty(0, np.int64)
        return Lookup(0, nothing, nothing, index_members(np.empty(0, MEMBER)))
    damage, trusted = DamageError(f"{path} is cut short or altered"), False
    if version[1] <= 4:
        raise damage
    with open(path, "rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    with suppress(OSError), open(os.path.join(folder, FEEDBACK_MARK), "rb") as mark:
        trusted = not thorough and mark.read() == repr(version).encode()
    if not trusted and mapped[-4:] != zlib.crc32(memoryview(mapped)[:-4]).to_bytes(4):
        raise damage
    offset, keys, counts, *members = (_next_array(mapped) for _ in range(3 + len(Members._fields)))
    return Lookup(int(offset[0]), keys, counts, Members(*members))


def _next_array(mapped: mmap.mmap) -> Array:
    np.lib.format.read_magic(mapped)
    shape, _, dtype = np.lib.format.read_array_header_1_0(mapped)
    array = np.frombuffer(mapped, dtype, math.prod(shape), mapped.tell())
    mapped.seek(array.nbytes + -array.nbytes % _ALIGNMENT, os.SEEK_CUR)
    return array
