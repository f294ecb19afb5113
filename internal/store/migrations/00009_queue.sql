-- lease_until is now only the end of lease_holder's lease, and 0 without one.
-- queue_at is when a wanted pass is to be given to the queue, unless it has begun by then.
ALTER TABLE repos ADD COLUMN queue_at BIGINT NOT NULL DEFAULT 0;
UPDATE repos SET wanted = TRUE, queue_at = lease_until, lease_until = 0 WHERE lease_holder = '' AND lease_until <> 0;
CREATE INDEX repos_by_queue ON repos (queue_at) WHERE wanted;

ALTER TABLE nudges RENAME TO deferred_wakes;
ALTER TABLE outlooks RENAME TO repo_pages;
ALTER TABLE outlook_specs RENAME TO repo_specs;
