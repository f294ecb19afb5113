-- What a run's link opens without the sign-in. Nobody knows who could read the links of earlier runs.
ALTER TABLE run_pages ADD COLUMN link_opens TEXT NOT NULL DEFAULT 'summary';
CREATE INDEX run_pages_by_link ON run_pages (repo_id, link_opens);
