-- Whether the runner's last claim could get no job, because it or the server was short of disk.
ALTER TABLE runner_visits ADD COLUMN short_of_disk BOOLEAN NOT NULL DEFAULT FALSE;
