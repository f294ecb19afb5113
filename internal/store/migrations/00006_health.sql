-- What a runner has and lacks, and when it hung up on a claim, unless it has claimed since.
ALTER TABLE runner_visits ADD COLUMN means TEXT NOT NULL DEFAULT '{}';
ALTER TABLE runner_visits ADD COLUMN left_at BIGINT NOT NULL DEFAULT 0;

-- How each server stands, so that any of them can show it.
CREATE TABLE server_visits (
    server  TEXT   PRIMARY KEY,
    record  TEXT   NOT NULL,
    seen_at BIGINT NOT NULL
);
