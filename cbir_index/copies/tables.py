"""What the catalog remembers about copies. It follows content, so moving a file loses nothing."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeAlias

from cbir_index.store import catalog
from cbir_index.store.store import Store

Pair: TypeAlias = tuple[str, str]  # two content hashes, the lower first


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
    with store.reading(journal=False) as connection:
        checks, verdicts, dismissals = (
            connection.execute(f"FROM {table}").fetchall()
            for table in ("copy_checks", "copy_verdicts", "dismissed_pairs")
        )
    return Memory(
        {content for (content,) in checks},
        {(first, second): Finding(*finding) for first, second, *finding in verdicts},
        [Dismissal(*row) for row in dismissals],
    )


def remember(store: Store, findings: Mapping[Pair, Finding], checked: Collection[str] = ()) -> None:
    if not findings and not checked:
        return
    rows = [(*pair, *finding) for pair, finding in findings.items()]
    names = "first_hash", "second_hash", "verdict", "original"
    with store.writing() as connection:
        columns = {name: [row[place] for row in rows] for place, name in enumerate(names)}
        catalog.insert(connection, "copy_verdicts", columns)
        catalog.insert(connection, "copy_checks", {"content_hash": list(checked)})


def uncheck(store: Store, contents: Collection[str]) -> None:
    if contents:
        with store.writing() as connection:
            catalog.register(connection, "gone", {"content_hash": list(contents)})
            connection.execute("DELETE FROM copy_checks WHERE content_hash IN (FROM gone)")


def set_dismissed(store: Store, pair: Dismissal, dismissed: bool) -> None:
    with store.writing() as connection:
        connection.execute(
            "DELETE FROM dismissed_pairs WHERE first_hash = $1 AND second_hash = $2"
            " AND ($1 <> $2 OR first_id = $3 AND second_id = $4)",
            pair,
        )
        if dismissed:
            connection.execute("INSERT INTO dismissed_pairs VALUES (?, ?, ?, ?)", pair)
