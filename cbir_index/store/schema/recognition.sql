-- Working pictures as PNG, so that examples outlive their files. Several may share a picture.
CREATE TABLE example_pictures (picture_hash VARCHAR NOT NULL, png BLOB NOT NULL);

-- `example_hash` covers all but the source and the time, so teaching a thing twice adds nothing.
CREATE TABLE example_rows (
    example_hash VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    label VARCHAR NOT NULL,
    picture_hash VARCHAR NOT NULL,
    mask BLOB NOT NULL,
    cut_out BOOLEAN NOT NULL,
    source VARCHAR,
    taught_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now()))
);

CREATE VIEW examples AS SELECT kind, label, source, taught_at FROM example_rows;

-- These two only save time: each row can be made again from the examples.
CREATE TABLE example_features (
    picture_hash VARCHAR NOT NULL, model VARCHAR NOT NULL, arrays BLOB NOT NULL
);
CREATE TABLE recognizers (
    kind VARCHAR NOT NULL, method VARCHAR NOT NULL, fingerprint VARCHAR NOT NULL,
    arrays BLOB NOT NULL
);

-- Findings belong to content, so they survive a move. `labelled` names the recognizer behind them.
CREATE TABLE labelled (
    content_hash VARCHAR NOT NULL, kind VARCHAR NOT NULL, fingerprint VARCHAR NOT NULL
);
CREATE TABLE concept_rows (
    content_hash VARCHAR NOT NULL, label VARCHAR NOT NULL, percent DOUBLE NOT NULL,
    cells INTEGER NOT NULL
);
CREATE TABLE object_rows (
    content_hash VARCHAR NOT NULL, label VARCHAR NOT NULL, probability DOUBLE NOT NULL,
    x INTEGER NOT NULL, y INTEGER NOT NULL, w INTEGER NOT NULL, h INTEGER NOT NULL
);

CREATE VIEW concepts AS
SELECT image_id, label, percent, cells FROM image_rows JOIN concept_rows USING (content_hash);

CREATE VIEW objects AS
SELECT image_id, label, probability, [x, y, w, h] AS box, x, y, w, h
FROM image_rows JOIN object_rows USING (content_hash);
