-- How far the catalog has caught up with the manifest and the journal.
CREATE TABLE folded (generation BIGINT NOT NULL, journal_offset BIGINT NOT NULL);
INSERT INTO folded VALUES (0, 0);

-- `path_bytes` is set only for a name that is not UTF-8.
CREATE TABLE image_rows (
    serial BIGINT NOT NULL,
    image_id BIGINT NOT NULL,
    content_hash VARCHAR NOT NULL,
    path VARCHAR NOT NULL,
    path_bytes BLOB,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    bytes BIGINT NOT NULL,
    taken_at TIMESTAMP,
    modified_at TIMESTAMP NOT NULL
);

CREATE VIEW images AS
SELECT
    image_id, content_hash, path, width::BIGINT AS width, height::BIGINT AS height, bytes,
    taken_at, modified_at, parse_dirpath(path, 'forward_slash') AS folder,
    parse_filename(path, 'forward_slash') AS name
FROM image_rows;

CREATE TABLE skipped_files (path VARCHAR NOT NULL, reason VARCHAR NOT NULL);

CREATE TABLE searches (
    search_id VARCHAR NOT NULL,
    searched_at TIMESTAMP NOT NULL,
    method VARCHAR NOT NULL,
    query VARCHAR NOT NULL,
    k INTEGER NOT NULL,
    latency_ms DOUBLE NOT NULL,
    source VARCHAR NOT NULL,
    query_hash VARCHAR NOT NULL,
    refines VARCHAR
);

CREATE TABLE impressions (
    search_id VARCHAR NOT NULL,
    image_id BIGINT NOT NULL,
    rank INTEGER NOT NULL,
    score DOUBLE NOT NULL,
    content_hash VARCHAR NOT NULL
);

CREATE TABLE judgments (
    search_id VARCHAR NOT NULL,
    image_id BIGINT NOT NULL,
    relevant BOOLEAN NOT NULL,
    judged_at TIMESTAMP NOT NULL,
    content_hash VARCHAR NOT NULL
);

-- Where the query of a judged search lies: its own key, and those of the images nearest to it.
CREATE TABLE query_profiles (
    search_id VARCHAR NOT NULL,
    content_key BIGINT NOT NULL,
    weight FLOAT NOT NULL
);

-- T of Eq. 6, kept up by each fold so that its cost does not grow with the log.
CREATE TABLE retrievals (content_hash VARCHAR NOT NULL, retrieved BIGINT NOT NULL);

CREATE VIEW selection_rates AS
SELECT
    image_id, path,
    coalesce(selected, 0) AS selected,
    coalesce(retrieved, 0) AS retrieved,
    coalesce(selected / retrieved, 0) AS rate
FROM image_rows
LEFT JOIN retrievals USING (content_hash)
LEFT JOIN (
    SELECT content_hash, count(DISTINCT search_id) AS selected
    FROM judgments WHERE relevant GROUP BY content_hash
) USING (content_hash);
