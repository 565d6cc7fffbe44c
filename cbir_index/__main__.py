"""`python -m cbir_index` is the `cbir` command."""

from cbir_index.cli.main import main

main()
