"""Adding and dropping examples, with all that was computed from them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from cbir_index.errors import CbirError, NotFoundError, UsageError
from cbir_index.recognition import examples, findings
from cbir_index.recognition.examples import Listed, StoredExample
from cbir_index.recognition.options import (
    KINDS,
    check_choice,
    check_example_id,
    known_label,
    parse_wanted,
)
from cbir_index.recognition.results import TaughtExample, TeachReport
from cbir_index.reports import Skipped
from cbir_index.store.state.erasing import erase_label
from cbir_index.store.store import Store


def add(store: Store, new: Sequence[StoredExample], skipped: list[Skipped]) -> TeachReport:
    store.create()
    added, replaced = examples.add(store, new)
    if replaced:
        _drop_derived(store, [old for old, _ in replaced])
    moves = Counter((old.label, label) for old, label in replaced)
    notices = [
        f"{label} replaces {old} in {count} region{'s' * (count > 1)}"
        for (old, label), count in moves.items()
    ]
    return TeachReport(added, len(new) - added, 0, skipped, notices, len(replaced))


def chosen(store: Store, label: str | None, kind: str | None) -> list[TaughtExample]:
    if kind is not None:
        check_choice("kind", kind, KINDS)
    taught = [each for each in examples.shown(store) if kind in (None, each.kind)]
    if label is None:
        return taught
    label = known_label(label, {each.label for each in taught})
    return [each for each in taught if each.label == label]


def forget(store: Store, label: str | None, kind: str | None, ids: Sequence[int | str]) -> int:
    """Erase a label's examples, or only those with these ids. Returns how many there were."""
    if label is None and not ids:
        raise UsageError("give a label, or an example's id with --example")
    wanted, taught = set(map(check_example_id, ids)), {e.id for e in chosen(store, label, kind)}
    if unknown := wanted - taught:
        of = f" of {label or kind + 's'}" if label or kind else ""  # type: ignore[operator]
        raise NotFoundError(
            f"no example{of} has the id {min(unknown)}; list them with `cbir examples`"
        )
    removed = examples.remove(store, sorted(wanted or taught))
    _drop_derived(store, removed)
    store.scrub()
    return len(removed)


def _drop_derived(store: Store, removed: Sequence[Listed]) -> None:
    with store.cache.writing() as transaction:
        hashes, kinds = [[e.example_hash] for e in removed], {(each.kind,) for each in removed}
        transaction.executemany("DELETE FROM lessons WHERE example_hash = ?", hashes)
        transaction.executemany("DELETE FROM recognizers WHERE kind = ?", kinds)
    left = {(each.kind, each.label) for each in examples.listed(store)}
    for kind, label in {(each.kind, each.label) for each in removed} - left:
        findings.remove(store, kind, label)
        if not any((other, label) in left for other in KINDS):
            erase_label(store.state, lambda wanted: _asks_for(wanted, label))  # noqa: B023


def _asks_for(wanted: str, label: str) -> bool:
    with suppress(CbirError):
        return parse_wanted(wanted, {label})[0] == label
    return False
