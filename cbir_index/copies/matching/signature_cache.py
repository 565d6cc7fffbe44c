"""Signatures of large files, kept in the cache: reading such a file again takes far longer."""

from collections.abc import Container, Iterable, Mapping
from contextlib import suppress

from cbir_index.copies.files import File
from cbir_index.copies.matching.keypoints import SIGNATURE
from cbir_index.copies.schema import RULE_VERSION
from cbir_index.errors import BusyError, StorageError
from cbir_index.store.state.database import Database

_LEAST_BYTES = 500_000  # so that the cache stays under 2% of the files


def _is_worth_it(file: File) -> bool:
    """Nothing is kept of a file outside the collection, or of a video's frame."""
    return file.bytes >= _LEAST_BYTES and file.row >= 0 and file.at is None


def recall_signatures(cache: Database, files: Iterable[File]) -> Iterable[tuple[File, bytes]]:
    query = "SELECT sketch FROM copy_sketches WHERE content_hash = ? AND rule = ?"
    for file in filter(_is_worth_it, files):
        for (signature,) in cache.rows(query, [file.content, RULE_VERSION]):
            if len(signature) == SIGNATURE.itemsize:
                yield file, signature


def remember_signatures(cache: Database, signatures: Mapping[File, bytes]) -> None:
    rows = [
        (file.content, RULE_VERSION, signature)
        for file, signature in signatures.items()
        if _is_worth_it(file) and len(signature) == SIGNATURE.itemsize  # A page's record is longer.
    ]
    if rows:
        with suppress(BusyError, StorageError), cache.writing() as transaction:  # if read-only
            transaction.executemany("REPLACE INTO copy_sketches VALUES (?, ?, ?)", rows)


def forget_other_signatures(cache: Database, indexed: Container[str]) -> None:
    known = cache.rows("SELECT content_hash FROM copy_sketches")
    if gone := [row for row in known if row[0] not in indexed]:
        with cache.writing() as transaction:
            transaction.executemany("DELETE FROM copy_sketches WHERE content_hash = ?", gone)
