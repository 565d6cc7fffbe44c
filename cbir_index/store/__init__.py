"""The files of a collection: FAISS segments, the journal and the DuckDB catalog."""
