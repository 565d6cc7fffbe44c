"""Measuring search quality against relevance judgments."""
