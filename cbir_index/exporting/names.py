"""Names for files from many folders in one, such that none collide and none pair up falsely."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from cbir_index.media.pairs import may_accompany
from cbir_index.media.sidecars import is_sidecar
from cbir_index.text import folded


class Names:
    """The names in a folder, compared as a drive that ignores letter case compares them."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._by_stem: dict[str, set[str]] = defaultdict(set)
        self._numbers: dict[str, int] = {}  # A data set may have thousands of 0001.jpg.
        self.add(names)

    def add(self, names: Iterable[str]) -> None:
        for name in map(folded, names):
            for stem in itertools.accumulate(name.split("."), "{}.{}".format):
                self._by_stem[stem].add(name)

    def take(self, stem: str, named: Callable[[str], Sequence[str]]) -> str:
        """The first of "a", "a (2)" and so on under which the files of one shot can lie here.

        `named` gives their names for a stem.
        """
        key = folded(named(stem)[0])
        for number in itertools.count(self._numbers.get(key, 1)):
            numbered = stem if number == 1 else f"{stem} ({number})"
            if self._are_free(numbered, names := named(numbered)):
                break
        self._numbers[key] = number
        self.add(names)
        return numbered

    def _are_free(self, stem: str, names: Sequence[str]) -> bool:
        """a.jpg and a.png may share a stem. A sidecar, a RAW or a clip would pair with both."""
        others, own = self._by_stem.get(folded(stem), set()), {*map(folded, names)}
        pairs = any(is_sidecar(each) or may_accompany(each) for each in others | own)
        return not others or (not pairs and others.isdisjoint(own))
