-- The version of each topic that the catalog has reached.
CREATE TABLE mirrored (topic VARCHAR NOT NULL, version VARCHAR NOT NULL);

-- `stamp` changes with any of the values. `path_bytes` is set only for a name that is not UTF-8.
CREATE TABLE image_rows (
    stamp BIGINT NOT NULL, image_id BIGINT NOT NULL, content_hash VARCHAR NOT NULL,
    content_key BIGINT NOT NULL, path VARCHAR NOT NULL, path_bytes BLOB,
    width INTEGER NOT NULL, height INTEGER NOT NULL, bytes BIGINT NOT NULL,
    taken_at TIMESTAMP, modified_ns BIGINT NOT NULL, latitude DOUBLE, longitude DOUBLE,
    details STRUCT({fields})
);

CREATE VIEW images AS
SELECT
    image_id, content_hash, path, width::BIGINT AS width, height::BIGINT AS height, bytes,
    taken_at, make_timestamp(modified_ns // 1000) AS modified_at,
    parse_dirpath(path, 'system') AS folder, parse_filename(path, 'system') AS name,
    latitude, longitude, details.*
FROM image_rows;

CREATE TABLE skipped_files (path VARCHAR NOT NULL, reason VARCHAR NOT NULL);

CREATE TABLE searches (
    search_id VARCHAR NOT NULL, searched_at TIMESTAMP NOT NULL, method VARCHAR NOT NULL,
    query VARCHAR NOT NULL, k INTEGER NOT NULL, latency_ms DOUBLE NOT NULL,
    source VARCHAR NOT NULL, query_hash VARCHAR NOT NULL, refines VARCHAR,
    text VARCHAR, filters JSON NOT NULL, feedback BOOLEAN, visit VARCHAR NOT NULL
);

CREATE TABLE impressions (
    search_id VARCHAR NOT NULL, image_id BIGINT NOT NULL, rank INTEGER NOT NULL,
    score DOUBLE NOT NULL, content_hash VARCHAR NOT NULL
);

CREATE TABLE judgments (
    search_id VARCHAR NOT NULL, image_id BIGINT NOT NULL, relevant BOOLEAN NOT NULL,
    judged_at TIMESTAMP NOT NULL, content_hash VARCHAR NOT NULL
);

CREATE TABLE openings (
    search_id VARCHAR NOT NULL, image_id BIGINT NOT NULL, opened_at TIMESTAMP NOT NULL
);

CREATE TABLE content_counts (
    content_key BIGINT NOT NULL, selected BIGINT NOT NULL, retrieved BIGINT NOT NULL
);

CREATE VIEW selection_rates AS
SELECT
    image_id, path,
    coalesce(selected, 0) AS selected,
    coalesce(retrieved, 0) AS retrieved,
    coalesce(selected / nullif(retrieved, 0), 0) AS rate
FROM image_rows LEFT JOIN content_counts USING (content_key);
