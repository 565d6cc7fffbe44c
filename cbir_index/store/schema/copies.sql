-- Contents whose likely copies have been verified, so that `duplicates` can pass over them.
CREATE TABLE copy_checks (content_hash VARCHAR NOT NULL);

-- Pairs whose pixels were compared. `original` is the hash of the unedited one, if that is known.
CREATE TABLE copy_verdicts (
    first_hash VARCHAR NOT NULL,
    second_hash VARCHAR NOT NULL,
    verdict VARCHAR NOT NULL,
    original VARCHAR
);

-- The ids count only where the hashes are equal: then nothing else tells the files apart.
CREATE TABLE dismissed_pairs (
    first_hash VARCHAR NOT NULL,
    second_hash VARCHAR NOT NULL,
    first_id BIGINT NOT NULL,
    second_id BIGINT NOT NULL
);
