"""Search your own pictures by their content."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cbir_index.collection import Collection
    from cbir_index.errors import CbirError
    from cbir_index.extractors.extractor import Extractor, Item
    from cbir_index.records import Results
    from cbir_index.search.request import Options
    from cbir_index.search.results import Hit, SearchResult
    from cbir_index.search.scope import Ranking
    from cbir_index.search.similarity import nearest, with_copies
    from cbir_index.search.stage import Method, Search
    from cbir_index.search.stages.fusion import Fusion
    from cbir_index.spaces.space import Space

__all__ = ["CbirError", "Collection", "Hit", "Options", "Results", "SearchResult"]
__all__ += ["Extractor", "Fusion", "Item", "Method", "Ranking", "Search", "Space"]
__all__ += ["nearest", "with_copies"]

_MODULES = {
    "collection": ["Collection"],
    "errors": ["CbirError"],
    "extractors.extractor": ["Extractor", "Item"],
    "records": ["Results"],
    "search.request": ["Options"],
    "search.results": ["Hit", "SearchResult"],
    "search.scope": ["Ranking"],
    "search.similarity": ["nearest", "with_copies"],
    "search.stage": ["Method", "Search"],
    "search.stages.fusion": ["Fusion"],
    "spaces.space": ["Space"],
}


def __getattr__(name: str) -> Any:
    # On demand, so that `cbir --help` and worker processes load no more than they use.
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
