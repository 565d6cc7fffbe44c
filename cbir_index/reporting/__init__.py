"""Studying the catalog and the log: users' SQL, and the feedback report."""
