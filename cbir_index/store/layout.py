"""The names in a collection's folder. docs/architecture.md describes each file."""

MANIFEST = "manifest.json"
MANIFEST_COPY = "manifest.copy"
VECTORS = "vectors"
CATALOG = "catalog.duckdb"
JOURNAL = "journal.log"
FEEDBACK = "feedback.lookup"
FEEDBACK_MARK = "feedback.mark"
FINDINGS_MARK = "findings.mark"

WRITER_LOCK = "writer.lock"
CATALOG_LOCK = "catalog.lock"
JOURNAL_LOCK = "journal.lock"
