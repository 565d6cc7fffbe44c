"""`duplicates`, `dismiss` and `compare`."""

from cbir_index.api.base import CollectionBase


class Copies(CollectionBase):
    pass
