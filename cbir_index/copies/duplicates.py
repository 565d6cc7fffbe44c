"""All groups of copies in a collection."""

import numpy as np

from cbir_index.copies.files import File, unchanged_files
from cbir_index.copies.groups import Grouping
from cbir_index.copies.records import DuplicateGroup
from cbir_index.progress import Progress
from cbir_index.store.copies import recall
from cbir_index.store.store import Store


def find_duplicates(store: Store, progress: Progress) -> list[DuplicateGroup]:
    snapshot, memory = store.snapshot(), recall(store)
    files: dict[str, list[File]] = {}
    for file in unchanged_files(snapshot, np.flatnonzero(snapshot.live)):
        files.setdefault(file.content, []).append(file)
    return Grouping(files, memory.findings).groups(memory.dismissals)
