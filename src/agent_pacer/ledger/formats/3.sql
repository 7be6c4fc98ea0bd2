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
