-- An idle run has no step to take: it is closed, or waits for other layers.
ALTER TABLE runs RENAME COLUMN reported TO idle;
-- Such a run is looked at again when pull requests change, even if it is idle.
ALTER TABLE runs RENAME COLUMN watched TO follows_pulls;
