-- The limit for which every agent is held.
ALTER TABLE turns ADD COLUMN paused_by TEXT;
ALTER TABLE turns ADD COLUMN pauses INT DEFAULT 0;

-- A schedule's firings share the directives of the turn that set it up.
ALTER TABLE turns ADD COLUMN origin INT;
ALTER TABLE sessions ADD COLUMN schedule_turns JSON_TEXT;
UPDATE sessions SET schedule_turns = (
    SELECT json_group_object(key, serial) FROM (
        SELECT key, max(serial) AS serial FROM json_each(schedules), turns
        WHERE session = sessions.id AND json(directives) = json(value) GROUP BY key
    )
) WHERE schedules IS NOT NULL;

-- The jobs of `pacer run` and `Budget` that a session's client is inside.
ALTER TABLE sessions ADD COLUMN jobs JSON_TEXT;
CREATE INDEX sessions_in_jobs ON sessions (active) WHERE jobs IS NOT NULL;

-- An agent's latest tool calls as digests, and the runs in which it got nowhere.
ALTER TABLE agents ADD COLUMN trail TEXT DEFAULT '';
ALTER TABLE agents ADD COLUMN repeats INT DEFAULT 0;
CREATE TABLE loops (session TEXT NOT NULL, agent TEXT NOT NULL, cause TEXT, at REAL, length INT, repeats INT);
CREATE INDEX loops_by_agent ON loops (session, agent);

-- What reports have found in each session that has ended, so that totals need not read its requests again.
CREATE TABLE findings (session TEXT PRIMARY KEY, ended REAL, found JSON_TEXT) WITHOUT ROWID;

-- Whether an agent's last response was in fast mode, which its next one is then priced for.
ALTER TABLE agents ADD COLUMN fast INT DEFAULT 0;

-- How an agent ended, in this turn and in earlier ones, and what it was asked to be.
ALTER TABLE agents ADD COLUMN failed_with TEXT;
ALTER TABLE agents ADD COLUMN endings JSON_TEXT;
ALTER TABLE agents ADD COLUMN definition TEXT;
