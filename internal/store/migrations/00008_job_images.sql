-- A blob with the bytes of a job's images.
ALTER TABLE jobs ADD COLUMN images TEXT NOT NULL DEFAULT '';
