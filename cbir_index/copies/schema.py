"""The tables about copies."""

from cbir_index.store.tables import Tables

TABLES = Tables(
    "copies",
    state="""
    -- The ids count only where the hashes are equal: then nothing else tells the files apart.
    CREATE TABLE IF NOT EXISTS dismissed_pairs (
        first_hash TEXT NOT NULL, second_hash TEXT NOT NULL,
        first_id INTEGER NOT NULL, second_id INTEGER NOT NULL
    );
    """,
    cache="""
    -- Contents whose likely copies have been verified, so that `duplicates` can pass over them.
    CREATE TABLE IF NOT EXISTS copy_checks (
        content_hash TEXT PRIMARY KEY, rule INTEGER NOT NULL
    ) WITHOUT ROWID;
    -- Pairs whose pixels were compared. `original` is the hash of the unedited one, if known.
    CREATE TABLE IF NOT EXISTS copy_verdicts (
        first_hash TEXT, second_hash TEXT, rule INTEGER NOT NULL,
        verdict TEXT NOT NULL, original TEXT,
        PRIMARY KEY (first_hash, second_hash)
    ) WITHOUT ROWID;
    -- Why the pixels of one content are no lesser copy of another's; empty where they are one.
    CREATE TABLE IF NOT EXISTS copy_objections (
        copy_hash TEXT, kept_hash TEXT, rule INTEGER NOT NULL, objection TEXT NOT NULL,
        PRIMARY KEY (copy_hash, kept_hash)
    ) WITHOUT ROWID;
    """,
)
