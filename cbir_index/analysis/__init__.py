"""Measuring search quality, and studying the feedback log."""
