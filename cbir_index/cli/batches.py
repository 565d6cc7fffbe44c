"""What `cbir search --each` prints."""

import typer

from cbir_index.cli.hits import print_hits
from cbir_index.cli.options import RunFormat
from cbir_index.cli.output import notify, print_json_list
from cbir_index.records import Results
from cbir_index.search.results import SearchResult, understood_notes


def print_batch(results: Results[SearchResult], kind: RunFormat, html: str | None) -> None:
    """Print the hits, and name failed queries on stderr. The command fails only if all have."""
    if html:
        from cbir_index.cli.sheets import write_batch_sheet

        write_batch_sheet(html, results)
    if kind == "json":
        print_json_list(results, indent=None)
    else:
        print_hits(results, kind, batch=True)
    failed = [each for each in results if each.error]
    notify(*dict.fromkeys(note for each in results for note in understood_notes(each)))
    notify(*results.notices, *dict.fromkeys(note for each in results for note in each.notices))
    notify(*(f"failed: {each.error}" for each in failed))
    if failed or kind == "table":
        notify(f"Searched for {len(results) - len(failed):,} of {len(results):,} queries.")
    if len(failed) == len(results):
        raise typer.Exit(1)
