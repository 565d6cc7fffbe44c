"""The topics and versions that tell when recognition's tables are out of date."""

EXAMPLES, FEATURES, FINDINGS = "examples", "region features", "findings"  # topics
# Raise the first whenever a picture's features change: every indexed file is then read again. Raise
# the second whenever a recognizer's answers change: all that was fitted or found is then redone.
FEATURES_VERSION, RECOGNITION_VERSION = 1, 4
