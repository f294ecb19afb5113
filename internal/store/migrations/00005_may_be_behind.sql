-- A server has started, and no pass has compared the repository's runs and landings with their comments since.
ALTER TABLE repos ADD COLUMN may_be_behind BOOLEAN NOT NULL DEFAULT FALSE;
