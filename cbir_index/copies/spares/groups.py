"""From verified pairs to groups. Every member is a copy of the first, so chains do not merge."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from cbir_index.copies.files import File
from cbir_index.copies.records import COLLAGE, DIFFERENT
from cbir_index.copies.spares.keeping_order import in_keeping_order
from cbir_index.copies.spares.rule import Rule
from cbir_index.copies.tables import Dismissal, Finding, Pair, pair_of


class Grouping:
    def __init__(
        self, files: Mapping[str, Sequence[File]], findings: Mapping[Pair, Finding], rule: Rule
    ) -> None:
        """`files` has the files of each content."""
        self._files, self._findings, self._rule = files, findings, rule
        self._copies: dict[str, set[str]] = defaultdict(set)
        self._sources: dict[str, set[str]] = defaultdict(set)  # that each was made from
        self._collages: set[str] = set()
        self._derived: set[str] = set()  # by the proof of their pixels, which outweighs any tags
        for pair, finding in findings.items():
            if finding.verdict != DIFFERENT and all(content in files for content in pair):
                for content, other in (pair, pair[::-1]):
                    # Led by a collage, a group would hold all the photos in it.
                    leads = finding.verdict != COLLAGE or finding.original == content
                    self._copies[content].update([other] * leads)
                    self._collages.update([content] * (not leads))
                    if derived := rule.was_made_from(content, other):
                        self._derived.add(content)
                    if derived or finding.original == other:
                        self._sources[content].add(other)

    def open_pairs(self) -> set[Pair]:
        """Each group's best with the copies of its copies, where the shortlists missed the pair."""
        pairs: set[Pair] = set()
        grouped: set[str] = set()
        for best in self._in_leading_order(self._copies):
            if best not in grouped:
                members = self._copies[best] - grouped
                grouped |= {best, *members}
                further = {each for member in members for each in self._copies[member]}
                pairs |= {pair_of(best, each) for each in further - grouped}
        return pairs - self._findings.keys()

    def groups(self, dismissals: Iterable[Dismissal]) -> list[list[File]]:
        """The groups, each with its original first, and equal files in the order of keeping."""
        # By the content of one file, or its id among files with equal content.
        apart: dict[str | int, set[str | int]] = defaultdict(set)
        for each in dismissals:
            one, other = each[2:] if each.first_hash == each.second_hash else each[:2]
            apart[one].add(other)
            apart[other].add(one)
        left = {
            content: in_keeping_order(files, self._rule.protection)
            for content, files in self._files.items()
            if len(files) > 1 or content in self._copies
        }
        groups = []
        for best in self._in_leading_order(left):
            contents = [best, *sorted(self._copies.get(best, ()), key=self._merit)]
            while left[best]:
                members = _take_members([left[content] for content in contents], apart)
                if len(members) > 1:
                    groups.append(members)
        return groups

    def _in_leading_order(self, contents: Iterable[str]) -> list[str]:
        return sorted(contents, key=lambda each: (each in self._collages, self._merit(each)))

    def _merit(self, content: str) -> tuple[object, ...]:
        """Lower is better: the nearest to the camera, the least edited, then the largest."""
        files = self._files[content]
        return (
            content in self._derived,
            -self._rule.inventory(files[0]).provenance if content in self._copies else 0,
            len(self._sources.get(content, ())),
            files[0].at is not None and not files[0].taken_at,  # Converters drop a video's date.
            -files[0].pixels,
            not any(map(self._rule.protection.is_preferred, files)),
            min(file.added for file in files),
            -files[0].bytes,
            content,
        )


def _take_members(
    supply: Iterable[list[File]], apart: Mapping[str | int, set[str | int]]
) -> list[File]:
    """Move files out of these lists into one group, but for those dismissed against a member."""
    members: list[File] = []
    barred: set[str | int] = set()
    for files in supply:
        waiting = files.copy()
        files.clear()
        for file in waiting:
            if file.content in barred or file.image_id in barred:
                files.append(file)
            else:
                members.append(file)
                barred.update(apart.get(file.content, ()), apart.get(file.image_id, ()))
    return members
