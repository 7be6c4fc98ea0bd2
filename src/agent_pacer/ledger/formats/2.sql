-- Notes that an agent's worktree is yet to be told of have an audience of their own.
UPDATE notes SET audience = 'worktrees' WHERE audience = 'lead' AND text = '';

-- What foresees an agent's next request: its conversation's size, its cache, and the length of its responses.
ALTER TABLE agents ADD COLUMN context INT DEFAULT 0;
ALTER TABLE agents ADD COLUMN added INT DEFAULT 0;
ALTER TABLE agents ADD COLUMN cached INT DEFAULT 0;
ALTER TABLE agents ADD COLUMN cached_at REAL DEFAULT 0;
ALTER TABLE agents ADD COLUMN cached_model TEXT;
ALTER TABLE agents ADD COLUMN hour_cache INT DEFAULT 0;
ALTER TABLE agents ADD COLUMN usual REAL DEFAULT 0;
ALTER TABLE agents ADD COLUMN last_output INT DEFAULT 0;
ALTER TABLE agents ADD COLUMN cuts INT DEFAULT 0;
ALTER TABLE agents ADD COLUMN delegating INT DEFAULT 0;
ALTER TABLE agents ADD COLUMN warned JSON_TEXT DEFAULT '[]';
ALTER TABLE turns ADD COLUMN usual REAL DEFAULT 0;
ALTER TABLE turns ADD COLUMN passed TEXT;
ALTER TABLE sessions ADD COLUMN openings JSON_TEXT;
ALTER TABLE sessions ADD COLUMN factors JSON_TEXT;
ALTER TABLE sessions ADD COLUMN cap_holds INT DEFAULT 1;

-- What `pacer stop` has asked for.
ALTER TABLE turns ADD COLUMN stop_asked TEXT;
ALTER TABLE agents ADD COLUMN stop_asked TEXT;

-- A subscription's windows, as each turn has followed them.
ALTER TABLE turns ADD COLUMN quota JSON_TEXT;
