-- The thread that a comment of the bot is in, or is to be created in.
ALTER TABLE comments ADD COLUMN thread TEXT NOT NULL DEFAULT '';
