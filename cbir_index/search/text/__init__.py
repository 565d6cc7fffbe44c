"""The search box: a full-text index, the reading of typed words, and the method `hybrid`."""
