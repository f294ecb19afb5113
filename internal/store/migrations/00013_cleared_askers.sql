-- How many of its run's askers were found to be readers of the private submodules that a job has. It is 0 if the job has none.
ALTER TABLE jobs ADD COLUMN cleared_askers BIGINT NOT NULL DEFAULT 0;
