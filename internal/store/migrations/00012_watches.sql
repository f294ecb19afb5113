-- A pull request that is watched. The row goes when the watch ends.
CREATE TABLE watches (
    repo_id BIGINT NOT NULL REFERENCES repos,
    pull    BIGINT NOT NULL,
    record  TEXT   NOT NULL,
    PRIMARY KEY (repo_id, pull)
);
