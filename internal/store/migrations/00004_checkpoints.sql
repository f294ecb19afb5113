-- A job's finished tasks, and a blob with their commits. They outlast its runner.
ALTER TABLE jobs ADD COLUMN checkpoint TEXT NOT NULL DEFAULT 'null';
ALTER TABLE jobs ADD COLUMN checkpoint_bundle TEXT NOT NULL DEFAULT '';
