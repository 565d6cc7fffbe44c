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
)
