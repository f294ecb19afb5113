-- The texts of the steers of a job's run, for the answer to each heartbeat.
ALTER TABLE jobs ADD COLUMN steers TEXT NOT NULL DEFAULT 'null';
