"""Checks of models, crashes, clusters and slow drives, some of which the tests run too."""
