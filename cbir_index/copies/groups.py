"""From verified pairs to groups. Every member is a copy of the first, so chains do not merge."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from cbir_index.copies.files import File, freeable_bytes
from cbir_index.copies.records import DIFFERENT, EDITED, EXACT, DuplicateGroup
from cbir_index.copies.tables import Dismissal, Finding, Pair


def pair_of(one: str, other: str) -> Pair:
    return min(one, other), max(one, other)


class Grouping:
    def __init__(
        self, files: Mapping[str, Sequence[File]], findings: Mapping[Pair, Finding]
    ) -> None:
        """`files` has the files of each content."""
        self._files, self._findings = files, findings
        self._copies: dict[str, set[str]] = defaultdict(set)
        self._edits: dict[str, int] = defaultdict(int)  # of how many others each is an edit
        for pair, finding in findings.items():
            if finding.verdict != DIFFERENT and all(content in files for content in pair):
                for content, other in (pair, pair[::-1]):
                    self._copies[content].add(other)
                    self._edits[content] += finding.original == other

    def open_pairs(self) -> set[Pair]:
        """Each group's best with the copies of its copies, where the shortlists missed the pair."""
        pairs: set[Pair] = set()
        grouped: set[str] = set()
        for best in sorted(self._copies, key=self._merit):
            if best not in grouped:
                members = self._copies[best] - grouped
                grouped |= {best, *members}
                further = {each for member in members for each in self._copies[member]}
                pairs |= {pair_of(best, each) for each in further - grouped}
        return pairs - self._findings.keys()

    def groups(self, dismissals: Iterable[Dismissal]) -> list[DuplicateGroup]:
        # By the content of one file, or its id among files with equal content.
        apart: dict[str | int, set[str | int]] = defaultdict(set)
        for each in dismissals:
            one, other = each[2:] if each.first_hash == each.second_hash else each[:2]
            apart[one].add(other)
            apart[other].add(one)
        left = {
            content: list(files)
            for content, files in self._files.items()
            if len(files) > 1 or content in self._copies
        }
        groups = []
        for best in sorted(left, key=self._merit):
            contents = [best, *sorted(self._copies.get(best, ()), key=self._merit)]
            while left[best]:
                members = _take_members([left[content] for content in contents], apart)
                if len(members) > 1:
                    groups.append(_group(members))
        return sorted(groups, key=lambda group: (-group.freeable_bytes, group.paths))

    def _merit(self, content: str) -> tuple[int, int, int, str]:
        """Lower is better: the least edited, then the most pixels, then the most bytes."""
        file = self._files[content][0]
        return self._edits.get(content, 0), -file.pixels, -file.bytes, content


def _take_members(
    supply: Iterable[list[File]], apart: Mapping[str | int, set[str | int]]
) -> list[File]:
    """Move files out of these lists into one group, but for those dismissed against a member."""
    members: list[File] = []
    barred: set[str | int] = set()
    for files in supply:
        waiting = sorted(files, key=lambda file: (file.symbolic, file.modified_ns, file.path))
        files.clear()
        for file in waiting:
            if file.content in barred or file.image_id in barred:
                files.append(file)
            else:
                members.append(file)
                barred.update(apart.get(file.content, ()), apart.get(file.image_id, ()))
    return members


def _group(members: Sequence[File]) -> DuplicateGroup:
    kind = EXACT if len({file.content for file in members}) == 1 else EDITED
    paths = [file.path for file in members]
    return DuplicateGroup(kind, paths, freeable_bytes(members[0], members[1:]))
