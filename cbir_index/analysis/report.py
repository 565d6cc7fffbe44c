"""The feedback report: tables over the log, and the replay."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from cbir_index.store.catalog import Connection, fetch_dicts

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

_CLICKS = "(SELECT search_id, count(*) AS clicks FROM judgments WHERE relevant GROUP BY ALL)"
_QUERIES = {
    "totals": f"""
        SELECT count(*) AS searches, count(*) - count(clicks) AS without_click,
            (SELECT count(*) FROM impressions) AS impressions,
            (SELECT count(*) FROM judgments WHERE relevant) AS selected,
            (SELECT count(*) FROM judgments WHERE NOT relevant) AS rejected
        FROM searches LEFT JOIN {_CLICKS} USING (search_id)""",
    "by_rank": """
        SELECT rank, count(*) AS impressions, count(*) FILTER (relevant) AS selected,
            selected / impressions AS click_through
        FROM impressions AS shown LEFT JOIN judgments USING (search_id, image_id)
        WHERE rank <= 20 GROUP BY rank ORDER BY rank""",
    "by_method": f"""
        SELECT method, count(*) AS searches, coalesce(sum(hits), 0) AS impressions,
            coalesce(sum(clicks), 0) AS selected,
            coalesce(sum(clicks) / sum(hits), 0) AS click_through,
            count(clicks) / count(*) AS searches_with_click
        FROM searches LEFT JOIN {_CLICKS} USING (search_id)
        LEFT JOIN (SELECT search_id, count(*) AS hits FROM impressions GROUP BY ALL)
            USING (search_id)
        GROUP BY method ORDER BY 2 DESC, method""",
    "without_click": f"""
        SELECT query, count(*) AS searches, arg_max(search_id, searched_at) AS latest_search_id
        FROM searches ANTI JOIN {_CLICKS} USING (search_id)
        GROUP BY query ORDER BY 2 DESC, max(searched_at) DESC LIMIT 10""",
    "most_selected": """
        FROM selection_rates WHERE selected > 0 ORDER BY selected DESC, rate DESC, path LIMIT 10""",
    "most_ignored": """
        FROM selection_rates WHERE selected = 0 AND retrieved > 0
        ORDER BY retrieved DESC, path LIMIT 10""",
    "latency": """
        SELECT method, count(*) AS searches, median(latency_ms) AS median_ms,
            quantile_cont(latency_ms, 0.95) AS p95_ms, max(latency_ms) AS max_ms
        FROM searches GROUP BY method ORDER BY 2 DESC, method""",
}


def log_tables(connection: Connection) -> dict[str, Table]:
    return {name: fetch_dicts(connection, query) for name, query in _QUERIES.items()}
