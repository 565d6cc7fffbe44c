"""Search your own pictures by their content."""

from typing import TYPE_CHECKING, Any

from cbir_index.errors import CbirError

if TYPE_CHECKING:
    from cbir_index.collection import Collection

__all__ = ["CbirError", "Collection"]


def __getattr__(name: str) -> Any:
    # On demand, so that `cbir --help` and worker processes load no more than they use.
    if name == "Collection":
        from cbir_index.collection import Collection

        return Collection
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
