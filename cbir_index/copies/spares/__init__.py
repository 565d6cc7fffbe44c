"""Which files of a group hold nothing that a kept file lacks."""
