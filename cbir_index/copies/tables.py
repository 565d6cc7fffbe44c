"""What a collection remembers about copies. It follows content, so moving a file loses nothing."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeAlias

from cbir_index.copies.schema import COPIES, DISMISSALS, RULE_VERSION, VERDICTS
from cbir_index.store.store import Store

Pair: TypeAlias = tuple[str, str]  # two content hashes, the lower first


def pair_of(one: str, other: str) -> Pair:
    return min(one, other), max(one, other)


class Finding(NamedTuple):
    verdict: str
    original: str | None


class Dismissal(NamedTuple):
    first_hash: str
    second_hash: str
    first_id: int
    second_id: int


class Memory(NamedTuple):
    checked: set[str]
    findings: dict[Pair, Finding]
    dismissals: list[Dismissal]


def recall(store: Store) -> Memory:
    checks = store.cache.rows("SELECT content_hash FROM copy_checks WHERE rule = ?", [RULE_VERSION])
    verdicts = store.cache.rows(VERDICTS, [RULE_VERSION])
    return Memory(
        {content for (content,) in checks},
        {(first, second): Finding(*finding) for first, second, *finding in verdicts},
        dismissals(store),
    )


def remember(store: Store, findings: Mapping[Pair, Finding], checked: Collection[str] = ()) -> None:
    if findings or checked:
        with store.cache.writing(COPIES) as cache:
            cache.executemany(
                "REPLACE INTO copy_verdicts VALUES (?, ?, ?, ?, ?)",
                [(*pair, RULE_VERSION, *finding) for pair, finding in findings.items()],
            )
            cache.executemany(
                "REPLACE INTO copy_checks VALUES (?, ?)", [(x, RULE_VERSION) for x in checked]
            )


def uncheck(store: Store, contents: Collection[str]) -> None:
    if contents:
        with store.cache.writing() as cache:
            cache.executemany("DELETE FROM copy_checks WHERE content_hash = ?", zip(contents))


def recall_objections(store: Store) -> dict[tuple[str, str], str]:
    rows = store.cache.rows(
        "SELECT copy_hash, kept_hash, objection FROM copy_objections WHERE rule = ?", [RULE_VERSION]
    )
    return {(copy, kept): objection for copy, kept, objection in rows}


def remember_objections(store: Store, objections: Mapping[tuple[str, str], str]) -> None:
    if objections:
        with store.cache.writing() as cache:
            cache.executemany(
                "REPLACE INTO copy_objections VALUES (?, ?, ?, ?)",
                [(*pair, RULE_VERSION, objection) for pair, objection in objections.items()],
            )


def dismissals(store: Store) -> list[Dismissal]:
    return [Dismissal(*row) for row in store.state.rows(DISMISSALS)]


def set_dismissed(store: Store, pair: Dismissal, dismissed: bool) -> None:
    with store.state.writing(COPIES) as state:
        state.execute(
            "DELETE FROM dismissed_pairs WHERE first_hash = :first_hash"
            " AND second_hash = :second_hash AND (first_hash <> second_hash"
            " OR first_id = :first_id AND second_id = :second_id)",
            pair._asdict(),
        )
        if dismissed:
            state.execute("INSERT INTO dismissed_pairs VALUES (?, ?, ?, ?)", pair)
