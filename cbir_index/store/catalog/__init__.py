"""DuckDB: the catalog that mirrors the collection for SQL, and users' table files."""
