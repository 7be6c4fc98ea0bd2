-- Format 1. Times are seconds since the epoch. No column holds a prompt, or a tool's input or output.

CREATE TABLE sessions (
    id TEXT NOT NULL UNIQUE, project TEXT NOT NULL, transcript TEXT, client INT, bridged INT,
    started REAL, active REAL, ended REAL, since REAL, host INT, schedules JSON_TEXT,
    inherited JSON_TEXT, bill_offset REAL, settled INT
);
CREATE INDEX sessions_by_project ON sessions (project, active);
CREATE INDEX sessions_unsettled ON sessions (active) WHERE NOT settled;

CREATE TABLE turns (
    serial INTEGER PRIMARY KEY, session TEXT NOT NULL, started REAL, steady REAL, prompted INT, rules JSON_TEXT,
    directives JSON_TEXT, surroundings JSON_TEXT, keywords JSON_TEXT, shared TEXT,
    waited REAL, waiting_since REAL, waiter TEXT, agents INT, samples INT, peak_tokens REAL, peak_usd REAL,
    winding_down TEXT, wound_down_by TEXT, stopped_by TEXT, verdict TEXT
);
CREATE INDEX turns_by_session ON turns (session);

CREATE TABLE agents (
    serial INTEGER PRIMARY KEY, id TEXT NOT NULL, session TEXT NOT NULL, turn INT NOT NULL,
    type TEXT, description TEXT, name TEXT, parent TEXT, call TEXT, run TEXT, background INT,
    model TEXT, effort TEXT, declared TEXT, requested TEXT, corrected TEXT, explicit TEXT,
    source TEXT, lowered_by TEXT,
    started REAL, resumed REAL, seen REAL, ended REAL, seconds REAL, joined REAL, shell_at REAL, delivered INT,
    phase TEXT, noticed INT, near_limit INT, tool_calls INT, open_calls INT, peak_tokens REAL, peak_usd REAL,
    wound_down_by TEXT, stopped_by TEXT, stop_reason TEXT,
    transcript TEXT, cursor INT, last_call TEXT, worktree TEXT,
    UNIQUE (session, id)
);
CREATE INDEX agents_running ON agents (turn) WHERE ended IS NULL;
CREATE INDEX agents_undelivered ON agents (session) WHERE NOT delivered;

CREATE TABLE calls (id TEXT NOT NULL UNIQUE, turn INT, requested TEXT, corrected TEXT, counted INT);

CREATE TABLE requests (
    key TEXT NOT NULL UNIQUE, session TEXT NOT NULL, agent TEXT NOT NULL, turn INT, owner INT,
    at REAL, day TEXT, type TEXT, model TEXT, effort TEXT,
    input_tokens INT, output_tokens INT, cache_read_tokens INT, cache_write_tokens INT, usd REAL,
    estimated INT, priced INT, digest INT
);
CREATE INDEX requests_by_session ON requests (session, at);

-- Running sums of `requests`: `totals` for limits, and `hours` for summaries.
CREATE TABLE totals (
    scope TEXT, day TEXT, tokens INT, usd REAL, estimated INT, unpriced INT, PRIMARY KEY (scope, day)
) WITHOUT ROWID;
CREATE TABLE hours (
    hour INT, day TEXT, project TEXT, type TEXT, model TEXT, effort TEXT,
    input_tokens INT, output_tokens INT, cache_read_tokens INT, cache_write_tokens INT, usd REAL,
    requests INT, estimated INT, unpriced INT,
    PRIMARY KEY (hour, day, project, type, model, effort)
) WITHOUT ROWID;

CREATE TABLE flights (
    key TEXT NOT NULL UNIQUE, agent INT, client INT, scopes JSON_TEXT, tokens REAL, usd REAL, renewed REAL
);

CREATE TABLE notes (
    session TEXT, audience TEXT, topic TEXT, text TEXT, about INT, told INT, UNIQUE (session, audience, topic)
);
CREATE INDEX notes_untold ON notes (session, audience) WHERE NOT told;

CREATE TABLE seen (fingerprint TEXT PRIMARY KEY, registration TEXT, at REAL) WITHOUT ROWID;
CREATE TABLE facts (name TEXT PRIMARY KEY, value JSON_TEXT) WITHOUT ROWID;
