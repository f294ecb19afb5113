-- A conversation is a pull request or an issue. One of the two columns has its number, and the other 0.
-- Until now, an issue's number was negated and stood in place of a pull request's.

CREATE TABLE new_comments (
    repo_id    BIGINT NOT NULL REFERENCES repos,
    pull       BIGINT NOT NULL,
    issue      BIGINT NOT NULL,
    key        TEXT   NOT NULL,
    comment_id BIGINT NOT NULL,
    digest     TEXT   NOT NULL,
    PRIMARY KEY (repo_id, pull, issue, key)
);
INSERT INTO new_comments SELECT repo_id, pull, 0, key, comment_id, digest FROM comments WHERE pull >= 0;
INSERT INTO new_comments SELECT repo_id, 0, -pull, key, comment_id, digest FROM comments WHERE pull < 0;
DROP TABLE comments;
ALTER TABLE new_comments RENAME TO comments;

-- Nobody's text can match these patterns, since a quote within a JSON string follows a backslash.
UPDATE events SET payload = replace(payload, '"pull":-', '"issue":') WHERE payload LIKE '%"pull":-%';

ALTER TABLE runs ADD COLUMN issue BIGINT NOT NULL DEFAULT 0;
UPDATE runs SET record = replace(record, '"conversation":' || pull || ',',
    '"conversation":{"' || CASE WHEN pull < 0 THEN 'issue' ELSE 'pull' END || '":' || abs(pull) || '},')
    WHERE record LIKE '%"conversation":%';
UPDATE runs SET issue = -pull, pull = 0 WHERE pull < 0;
DROP INDEX runs_of_pull;
CREATE INDEX runs_of_conversation ON runs (repo_id, pull, issue);
