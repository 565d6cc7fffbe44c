"""The tables of examples and findings. Every command imports this, so it imports little."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from cbir_index.errors import ModelError
from cbir_index.media.paths import is_under
from cbir_index.recognition.topics import EXAMPLES, FINDINGS
from cbir_index.store.state.database import Database
from cbir_index.store.state.log import MARKS
from cbir_index.store.store import Purged, Store, Tables
from cbir_index.text import encodable

if TYPE_CHECKING:
    from cbir_index.store.catalog.connection import Connection


def _mirror_examples(store: Store, connection: "Connection") -> None:
    from cbir_index.store.catalog.connection import replace_rows

    rows = store.state.rows("SELECT kind, label, source, taught_at, example_id FROM example_rows")
    replace_rows(connection, "examples", rows)
    _mirror_findings(store, connection, if_changed=True)


def _mirror_findings(store: Store, connection: "Connection", *, if_changed: bool = False) -> None:
    """Findings wait until something asks for them, as SQL does here."""
    from cbir_index.recognition import findings, upkeep
    from cbir_index.store.catalog.connection import replace_rows

    before, unsaved = store.cache.revisions().get(FINDINGS), {}
    with suppress(ModelError):  # A query need not fail for that; a search by label will say it.
        unsaved = upkeep.update_findings(store)
    if unsaved or not if_changed or store.cache.revisions().get(FINDINGS) != before:
        for kind, table in findings.TABLES.items():
            replace_rows(connection, table, findings.rows(store, kind, unsaved))


def _sources_under(store: Store, paths: Sequence[str]) -> list[tuple[str]]:
    sources = store.state.rows("SELECT DISTINCT source FROM example_rows WHERE source NOT NULL")
    return [each for each in sources if any(is_under(each[0], encodable(p)) for p in paths)]


def _purge_sources(store: Store, purged: Purged) -> None:
    """The examples stay, since a user made them, but no longer say where they came from."""
    named = _sources_under(store, purged.paths)
    with store.state.writing(EXAMPLES) as transaction:
        transaction.executemany("UPDATE example_rows SET source = NULL WHERE source = ?", named)


def _purge_findings(store: Store, purged: Purged) -> None:
    with store.cache.writing(FINDINGS) as transaction:
        transaction.execute("DELETE FROM recognizers")  # They hold cells of the background.
        for table in ("labelled", "concept_rows", "object_rows"):
            transaction.executemany(
                f"DELETE FROM {table} WHERE content_hash = ?", zip(purged.hashes)
            )


def _altered(state: Database) -> dict[str, list[int]]:
    from cbir_index.recognition.examples.storage import unreadable

    return {"example_rows": unreadable(state)}


EXAMPLE_TABLES = Tables(
    EXAMPLES,
    state="""
    -- Working pictures as PNG, so that examples outlive their files. Several may share a picture.
    CREATE TABLE IF NOT EXISTS example_pictures (picture_hash TEXT PRIMARY KEY, png BLOB NOT NULL);
    -- `example_hash` covers all but the source and the time, so teaching twice adds nothing.
    CREATE TABLE IF NOT EXISTS example_rows (
        example_id INTEGER PRIMARY KEY AUTOINCREMENT, example_hash TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL, label TEXT NOT NULL, picture_hash TEXT NOT NULL, mask BLOB NOT NULL,
        cut_out INTEGER NOT NULL, source TEXT, taught_at REAL NOT NULL
    );
    CREATE INDEX IF NOT EXISTS examples_by_picture ON example_rows (picture_hash);
    """,
    catalog="""
    CREATE TABLE examples (
        kind VARCHAR NOT NULL, label VARCHAR NOT NULL, source VARCHAR, taught_at TIMESTAMP NOT NULL,
        example_id BIGINT NOT NULL
    );
    """,
    mirror=_mirror_examples,
    purge=_purge_sources,
    names=_sources_under,
    altered=_altered,
)

FINDING_TABLES = Tables(
    FINDINGS,
    cache="""
    -- Format 2 kept the indexed images' features here. Its migration has carried them over.
    DROP TABLE IF EXISTS looks;
    -- Each example's `ExampleFeatures`. `describer` names what computed them.
    CREATE TABLE IF NOT EXISTS lessons (
        describer TEXT, example_hash TEXT, rows BLOB, count INTEGER, places BLOB, picture BLOB,
        alone INTEGER, outlined INTEGER, PRIMARY KEY (example_hash, describer)
    );
    CREATE TABLE IF NOT EXISTS recognizers (
        kind TEXT, method TEXT, fingerprint TEXT NOT NULL, arrays BLOB NOT NULL,
        PRIMARY KEY (kind, method)
    );
    -- What `upkeep` remembers between commands.
    CREATE TABLE IF NOT EXISTS settled (step TEXT PRIMARY KEY, state TEXT NOT NULL);
    -- Findings belong to content, so they survive a move. This names the recognizer behind them.
    CREATE TABLE IF NOT EXISTS labelled (
        content_hash TEXT, kind TEXT, fingerprint TEXT NOT NULL, PRIMARY KEY (content_hash, kind)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS concept_rows (
        content_hash TEXT, label TEXT, percent REAL NOT NULL, cells INTEGER NOT NULL,
        PRIMARY KEY (content_hash, label)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS object_rows (
        content_hash TEXT NOT NULL, label TEXT NOT NULL, probability REAL NOT NULL,
        x INTEGER NOT NULL, y INTEGER NOT NULL, w INTEGER NOT NULL, h INTEGER NOT NULL
    );
    CREATE INDEX IF NOT EXISTS objects_by_content ON object_rows (content_hash);
    """,
    catalog="""
    CREATE TABLE concept_rows (content_hash VARCHAR, label VARCHAR, percent DOUBLE, cells INTEGER);
    CREATE TABLE object_rows (
        content_hash VARCHAR, label VARCHAR, probability DOUBLE,
        x INTEGER, y INTEGER, w INTEGER, h INTEGER
    );
    CREATE VIEW concepts AS
    SELECT image_id, label, percent, cells FROM image_rows JOIN concept_rows USING (content_hash);
    CREATE VIEW objects AS
    SELECT image_id, label, probability, [x, y, w, h] AS box, x, y, w, h
    FROM image_rows JOIN object_rows USING (content_hash);
    """,
    mirror=_mirror_findings,
    purge=_purge_findings,
)

TABLES = (
    EXAMPLE_TABLES,
    FINDING_TABLES,
    *(
        Tables(topic, mirror=partial(_mirror_findings, if_changed=True))
        for topic in (MARKS, "images")
    ),
)
