"""Copies, edits and crops: shortlisted from the index, and verified on the pixels."""
