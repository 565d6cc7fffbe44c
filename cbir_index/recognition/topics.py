"""The topics, and the version, that tell when recognition's tables are out of date."""

EXAMPLES, FINDINGS = "examples", "findings"
# Raise it whenever a recognizer's answers change: all that was fitted or found is then redone.
RECOGNITION_VERSION = 4
