"""What to do with each file of a group: keep it, and why, or let it go."""

from collections.abc import Mapping, Sequence

from cbir_index.copies.files import File, freeable_bytes, may_be_one_file
from cbir_index.copies.records import (
    COLLAGE,
    CROP,
    EDITED,
    EDITED_COPY,
    EXACT,
    EXACT_COPY,
    LESSER_COPY,
    LINK,
    ORIGINAL,
    UNCROPPED,
    UNPROVEN_COPY,
    DuplicateFile,
    DuplicateGroup,
)
from cbir_index.copies.spares.derived_copy import DOUBTS, UNDECIDED
from cbir_index.copies.spares.rule import Rule
from cbir_index.copies.tables import Finding, Pair, pair_of

_MOST_TWINS = 6  # kept ones that a file is checked against, since each may have other sidecars
_NEARER = 0.7
_FIRST_REASONS = {EXACT: "the first among equal files", EDITED: "the nearest to the source"}
_REASONS = {
    CROP: "a crop is a picture of its own",
    UNCROPPED: "it shows more than the other",
    COLLAGE: "it has the other pasted into it",
    ORIGINAL: "it was pasted into the other",
}


def advise(members: Sequence[File], findings: Mapping[Pair, Finding], rule: Rule) -> DuplicateGroup:
    """Keep or offer each of `members`, which are in the order of `Grouping.groups`."""
    first, *rest = members
    kind = EXACT if all(file.content == first.content for file in rest) else EDITED
    if kind == EDITED:  # A file can only be the spare of one that comes before it.
        rest.sort(key=lambda x: (-x.pixels, -rule.inventory(x).provenance, -x.bytes))
    advice = {first.path: _row(first, ORIGINAL, _FIRST_REASONS[kind])}
    kept, spares = [first], []
    for file in rest:
        objections = []
        near = [x for x in kept if rule.protection.may_rely_on(file, x) or may_be_one_file(file, x)]
        for other in _rivals(file, near, findings, rule) or _rivals(file, kept, findings, rule):
            if (objection := rule.objection(file, other)) is None:
                advice[file.path] = _row(file, *describe_spare(file, other), spare_of=other.path)
                spares.append(file)
                break
            objections.append(objection)
        else:
            relation = relation_of(file, first, findings.get(pair_of(file.content, first.content)))
            protected = relation == EDITED_COPY and rule.protection.reason(file, first)
            if protected and rule.surplus(file, first) is None:
                relation = LESSER_COPY  # It is kept only for where it lies.
            reason = objections[0] if objections else why(relation)
            advice[file.path] = _row(file, UNPROVEN_COPY if reason in DOUBTS else relation, reason)
            kept.append(file)
    for other in _rivals(first, [x for x in kept if x.bytes > first.bytes], findings, rule):
        rule.surplus(first, other)  # If it is the lesser one, the rule notes it for the next round.
    if doubtful := [file for file in kept if rule.is_undecided(file.content, first.content)]:
        advice |= {x.path: _row(x, UNPROVEN_COPY, UNDECIDED) for x in (first, *doubtful)}
    rows = sorted((advice[file.path] for file in members), key=lambda row: not row.best)
    return DuplicateGroup(kind, [row.path for row in rows], freeable_bytes(spares), rows)


def _rivals(
    file: File, kept: Sequence[File], findings: Mapping[Pair, Finding], rule: Rule
) -> list[File]:
    """The kept files that might stand in for this one: its twins, or else whole pictures."""
    if twins := [other for other in kept if other.content == file.content]:
        # If it is another path to any kept file, moving it could take that one away.
        return [x for x in twins if may_be_one_file(file, x)] or twins[:_MOST_TWINS]
    pairs = ((other, findings.get(pair_of(file.content, other.content))) for other in kept)
    whole = [x for x, found in pairs if found and found.verdict == EDITED_COPY]
    large = [x for x in whole if x.pixels >= file.pixels] or whole[:1]
    if len(large) < 2 or file.at is not None:
        return large
    # A comparison at full size is slow, so only the first is tried, and one that looks nearer.
    distances = {other: rule.rough_distance(file, other) for other in large}
    nearest = min(large, key=distances.__getitem__)
    return [large[0], nearest] if distances[nearest] < _NEARER * distances[large[0]] else large[:1]


def relation_of(file: File, other: File, finding: Finding | None) -> str:
    """What a file that is no spare is to another."""
    if file.content == other.content:
        return LINK if file.symbolic or may_be_one_file(file, other) else EXACT_COPY
    if finding and finding.verdict == CROP:
        return UNCROPPED if finding.original == file.content else CROP
    if finding and finding.verdict == COLLAGE:
        return ORIGINAL if finding.original == file.content else COLLAGE
    return EDITED_COPY


def why(relation: str) -> str:
    return _REASONS.get(relation, "it may be an edit")


def describe_spare(file: File, kept: File) -> tuple[str, str]:
    """Its relation to the file that stands in for it, and the reason."""
    if file.content == kept.content:
        return EXACT_COPY, "the same bytes"
    loss = "fewer pixels" if file.pixels < kept.pixels else "more compression or less metadata"
    return LESSER_COPY, f"the same picture with {loss}"


def _row(file: File, relation: str, reason: str, spare_of: str | None = None) -> DuplicateFile:
    measures = file.width, file.height, file.bytes, file.taken_at
    return DuplicateFile(file.path, spare_of is None, relation, reason, *measures, spare_of)
