"""The feedback report: tables over the log, and the replay."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from cbir_index.errors import UsageError
from cbir_index.reporting.replay import LEAST_QUERIES, replay
from cbir_index.search.service import Searching
from cbir_index.store.catalog.connection import fetch_dicts
from cbir_index.store.store import Store

Table: TypeAlias = list[dict[str, Any]]


@dataclass(frozen=True)
class Report:
    totals: Table
    by_rank: Table
    by_method: Table
    without_click: Table
    most_selected: Table
    most_ignored: Table
    latency: Table
    replay: Table

    @property
    def verdict(self) -> str:
        """What the replay says of feedback, in one line."""
        verdicts = "; ".join(f"{row['verdict']} ({row['method']})" for row in self.replay)
        line = f"Did feedback help? {verdicts.capitalize() or 'No search has a selection yet'}."
        short = any(row["queries"] < LEAST_QUERIES for row in self.replay)
        return line + f" That takes selections for {LEAST_QUERIES} different queries." * short


UNIT = "Searches are counted in visits: a search with all its refinements is one."
TITLES = {
    "totals": "Totals",
    "by_rank": "Click-through by rank",
    "by_method": "Click-through by method",
    "without_click": "Searches without a click",
    "most_selected": "Most selected images",
    "most_ignored": "Most ignored images",
    "latency": "Latency",
    "replay": "Did feedback help?",
}

# A search and its refinements are one visit. In it an image is shown once, at its first rank, and
# its last mark stands.
_VISITS = """
    WITH marks AS (
        SELECT visit, image_id, arg_max(relevant, judged_at) AS relevant
        FROM judgments JOIN searches USING (search_id) GROUP BY ALL
    ), shown AS (
        SELECT visit, image_id, arg_min(rank, search_id::BIGINT) AS rank
        FROM impressions JOIN searches USING (search_id) GROUP BY ALL
    ), visits AS (
        FROM (
            SELECT visit, max(searched_at) AS searched_at,
                arg_min(COLUMNS('^(method|query|query_hash|filters)$'), search_id::BIGINT),
                max(search_id::BIGINT)::VARCHAR AS latest_search_id
            FROM searches GROUP BY visit
        )
        LEFT JOIN (SELECT visit, count(*) AS hits FROM shown GROUP BY ALL) USING (visit)
        LEFT JOIN (SELECT visit, count(*) AS clicks FROM marks WHERE relevant GROUP BY ALL)
            USING (visit)
    )"""
_QUERIES = {
    "totals": f"""{_VISITS}
        SELECT count(*) AS searches, count(*) - count(clicks) AS without_click,
            coalesce(sum(hits), 0) AS impressions, coalesce(sum(clicks), 0) AS selected,
            (SELECT count(*) FROM marks WHERE NOT relevant) AS rejected
        FROM visits""",
    "by_rank": f"""{_VISITS}
        SELECT rank, count(*) AS impressions, count(*) FILTER (relevant) AS selected,
            selected / impressions AS click_through
        FROM shown LEFT JOIN marks USING (visit, image_id)
        WHERE rank <= 20 GROUP BY rank ORDER BY rank""",
    "by_method": f"""{_VISITS}
        SELECT method, count(*) AS searches, coalesce(sum(hits), 0) AS impressions,
            coalesce(sum(clicks), 0) AS selected,
            coalesce(sum(clicks) / sum(hits), 0) AS click_through,
            count(clicks) / count(*) AS searches_with_click
        FROM visits GROUP BY method ORDER BY 2 DESC, method""",
    # An image without a path is named by its hash, and a search by filters alone by those.
    "without_click": f"""{_VISITS}
        SELECT coalesce(
                nullif(replace(query, '<image>', '<image ' || left(query_hash, 8) || '>'), ''),
                filters::VARCHAR
            ) AS query,
            count(*) AS searches, arg_max(latest_search_id, searched_at) AS latest_search_id
        FROM visits WHERE clicks IS NULL
        GROUP BY 1, query_hash ORDER BY 2 DESC, max(searched_at) DESC LIMIT 10""",
    "most_selected": """
        FROM selection_rates WHERE selected > 0 ORDER BY selected DESC, rate DESC, path LIMIT 10""",
    "most_ignored": """
        FROM selection_rates WHERE selected = 0 AND retrieved > 0
        ORDER BY retrieved DESC, path LIMIT 10""",
    "latency": """
        SELECT method, count(*) AS searches, median(latency_ms) AS median_ms,
            quantile_cont(latency_ms, 0.95) AS p95_ms, max(latency_ms) AS max_ms
        FROM searches WHERE search_id = visit GROUP BY method ORDER BY 2 DESC, method""",
}


def feedback_report(store: Store, searching: Searching, replayed: int) -> Report:
    """The tables over the log, and a replay of its latest `replayed` searches."""
    if replayed < 0:
        raise UsageError(f"the number of searches to replay cannot be {replayed}")
    with store.reading() as connection:
        tables = {name: fetch_dicts(connection, query) for name, query in _QUERIES.items()}
    return Report(**tables, replay=replay(store, searching, replayed))
