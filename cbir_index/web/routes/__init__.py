"""The HTTP API, one topic a file. docs/web.md is its reference."""

from cbir_index.web.routes import (
    albums,
    collection,
    duplicates,
    images,
    jobs,
    originals,
    overviews,
    searches,
    teaching,
)

# Each request tries the routes in turn, so the busiest come first.
_TOPICS = (searches, images, collection, originals, albums, teaching, duplicates, overviews, jobs)
ROUTERS = [topic.router for topic in _TOPICS]
