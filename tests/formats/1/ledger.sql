BEGIN TRANSACTION;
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
INSERT INTO "agents" VALUES(1,'main','b649c3e6-a5d7-4d00-99a0-da238e16f34b',1,'main','',NULL,NULL,NULL,NULL,0,'claude-sonnet-5-6','medium',NULL,NULL,NULL,NULL,'model-default',NULL,1.79889229131115913388e+09,1.79889229131115913388e+09,1.79889229205383396146e+09,1.79889229207305717463e+09,7.61898040771484375e-01,2.300739288330078125e-04,0.0,1,'working',0,0,1,0,100.0,0.001245,NULL,NULL,NULL,'/home/.claude/projects/-project/b649c3e6-a5d7-4d00-99a0-da238e16f34b.jsonl',NULL,NULL,NULL);
INSERT INTO "agents" VALUES(2,'affc16d158fe582c7','b649c3e6-a5d7-4d00-99a0-da238e16f34b',1,'general-purpose','w',NULL,'main','toolu_8ea4db6353b14e3b8d01085b',NULL,0,'claude-sonnet-5-6','low',NULL,'low',NULL,'low','call',NULL,1.79889229161298274989e+09,1.79889229161298274989e+09,1.79889229192738842964e+09,1.79889229192738842964e+09,3.14405679702758789062e-01,0.301985502243042,1.79889229174612665174e+09,1,'overdue',0,0,4,0,1000.0,0.010245,NULL,'turn.tokens','the turn''s limit of 5k output tokens (turn.tokens)','/home/.claude/projects/-project/b649c3e6-a5d7-4d00-99a0-da238e16f34b/subagents/agent-affc16d158fe582c7.jsonl',NULL,NULL,'/project/.claude/worktrees/agent-affc16d158fe582c7');
CREATE TABLE calls (id TEXT NOT NULL UNIQUE, turn INT, requested TEXT, corrected TEXT, counted INT);
INSERT INTO "calls" VALUES('toolu_8ea4db6353b14e3b8d01085b',1,'low',NULL,0);
CREATE TABLE facts (name TEXT PRIMARY KEY, value JSON_TEXT) WITHOUT ROWID;
INSERT INTO "facts" VALUES('rates claude-sonnet-5-6','{"priced": true, "input": [[0, 2.0]], "output": [[0, 10.0]], "cache_read": [[0, 0.1]], "cache_write": [[0, 2.5]], "hour_cache_write": [[0, 4.0]], "web_search": [[0, 10000.0]], "day": "2027-01-02"}');
CREATE TABLE flights (
    key TEXT NOT NULL UNIQUE, agent INT, client INT, scopes JSON_TEXT, tokens REAL, usd REAL, renewed REAL
);
CREATE TABLE hours (
    hour INT, day TEXT, project TEXT, type TEXT, model TEXT, effort TEXT,
    input_tokens INT, output_tokens INT, cache_read_tokens INT, cache_write_tokens INT, usd REAL,
    requests INT, estimated INT, unpriced INT,
    PRIMARY KEY (hour, day, project, type, model, effort)
) WITHOUT ROWID;
INSERT INTO "hours" VALUES(499692,'2027-01-02','/project','general-purpose','claude-sonnet-5-6','low',40,3100,4000,200,0.03198,4,0,0);
INSERT INTO "hours" VALUES(499692,'2027-01-02','/project','main','claude-sonnet-5-6','medium',20,200,2000,100,0.00249,2,0,0);
CREATE TABLE notes (
    session TEXT, audience TEXT, topic TEXT, text TEXT, about INT, told INT, UNIQUE (session, audience, topic)
);
INSERT INTO "notes" VALUES('b649c3e6-a5d7-4d00-99a0-da238e16f34b','person','winding 1 turn.tokens','Winding down: little is left of the turn''s limit of 5k output tokens (turn.tokens).',NULL,1);
INSERT INTO "notes" VALUES('b649c3e6-a5d7-4d00-99a0-da238e16f34b','person','stopped 1 turn.tokens','Stopped by the turn''s limit of 5k output tokens (turn.tokens), set by the prompt. The work is incomplete. A new prompt has a fresh budget; for more, start it with a larger one, such as +10k.',NULL,1);
INSERT INTO "notes" VALUES('b649c3e6-a5d7-4d00-99a0-da238e16f34b','lead','stopped 2 1','[pacer] Agent "w" (affc16d158fe582c7) was stopped by the turn''s limit of 5k output tokens (turn.tokens), not by the user. Its work is incomplete.',2,1);
INSERT INTO "notes" VALUES('b649c3e6-a5d7-4d00-99a0-da238e16f34b','lead','worktree 2 1798892291.6129827','',2,1);
CREATE TABLE requests (
    key TEXT NOT NULL UNIQUE, session TEXT NOT NULL, agent TEXT NOT NULL, turn INT, owner INT,
    at REAL, day TEXT, type TEXT, model TEXT, effort TEXT,
    input_tokens INT, output_tokens INT, cache_read_tokens INT, cache_write_tokens INT, usd REAL,
    estimated INT, priced INT, digest INT
);
INSERT INTO "requests" VALUES('cf27c925-8a5b-4ff1-b384-955cdc9deae0','b649c3e6-a5d7-4d00-99a0-da238e16f34b','main',1,1,1.7988922915150761605e+09,'2027-01-02','main','claude-sonnet-5-6','medium',10,100,1000,50,0.001245,0,1,NULL);
INSERT INTO "requests" VALUES('91b87ca5-04c3-4805-bef6-9f73d9f11c46','b649c3e6-a5d7-4d00-99a0-da238e16f34b','affc16d158fe582c7',1,2,1.79889229174188899993e+09,'2027-01-02','general-purpose','claude-sonnet-5-6','low',10,100,1000,50,0.001245,0,1,NULL);
INSERT INTO "requests" VALUES('015fe78c-ed06-4a5c-9daf-d24f57149319','b649c3e6-a5d7-4d00-99a0-da238e16f34b','affc16d158fe582c7',1,2,1.79889229182699060443e+09,'2027-01-02','general-purpose','claude-sonnet-5-6','low',10,1000,1000,50,0.010245,0,1,NULL);
INSERT INTO "requests" VALUES('875dca7b-ee4d-4985-91f4-21a3e9ea0ff8','b649c3e6-a5d7-4d00-99a0-da238e16f34b','affc16d158fe582c7',1,2,1.79889229186545181269e+09,'2027-01-02','general-purpose','claude-sonnet-5-6','low',10,1000,1000,50,0.010245,0,1,NULL);
INSERT INTO "requests" VALUES('096a8ff2-647e-4679-9ddd-89586bf677ba','b649c3e6-a5d7-4d00-99a0-da238e16f34b','affc16d158fe582c7',1,2,1.79889229190542745593e+09,'2027-01-02','general-purpose','claude-sonnet-5-6','low',10,1000,1000,50,0.010245,0,1,NULL);
INSERT INTO "requests" VALUES('b76668f6-df36-4ae1-abcd-d110d10974d9','b649c3e6-a5d7-4d00-99a0-da238e16f34b','main',1,1,1.79889229207079887388e+09,'2027-01-02','main','claude-sonnet-5-6','medium',10,100,1000,50,0.001245,0,1,NULL);
CREATE TABLE seen (fingerprint TEXT PRIMARY KEY, registration TEXT, at REAL) WITHOUT ROWID;
INSERT INTO "seen" VALUES('b649c3e6-a5d7-4d00-99a0-da238e16f34b 322 2233913351','/home/.claude/skills/pacer/hooks',1.79889229213537049298e+09);
CREATE TABLE sessions (
    id TEXT NOT NULL UNIQUE, project TEXT NOT NULL, transcript TEXT, client INT, bridged INT,
    started REAL, active REAL, ended REAL, since REAL, host INT, schedules JSON_TEXT,
    inherited JSON_TEXT, bill_offset REAL, settled INT
);
INSERT INTO "sessions" VALUES('b649c3e6-a5d7-4d00-99a0-da238e16f34b','/project','/home/.claude/projects/-project/b649c3e6-a5d7-4d00-99a0-da238e16f34b.jsonl',6464,1,1.79889229103521823887e+09,1.79889229131029868124e+09,1.79889229213883638383e+09,0.0,NULL,NULL,'{"input_tokens": 0.0, "output_tokens": 0.0, "cache_read_tokens": 0.0, "cache_write_tokens": 0.0, "usd": 0.0}',3.44700000000000075783e-02,1);
CREATE TABLE totals (
    scope TEXT, day TEXT, tokens INT, usd REAL, estimated INT, unpriced INT, PRIMARY KEY (scope, day)
) WITHOUT ROWID;
INSERT INTO "totals" VALUES('agent 1 of turn 1','',200,0.00249,0,0);
INSERT INTO "totals" VALUES('agent 2 of turn 1','',3100,0.03198,0,0);
INSERT INTO "totals" VALUES('all','2027-01-02',3300,3.44700000000000075783e-02,0,0);
INSERT INTO "totals" VALUES('project /project','2027-01-02',3300,3.44700000000000075783e-02,0,0);
INSERT INTO "totals" VALUES('session b649c3e6-a5d7-4d00-99a0-da238e16f34b','',3300,3.44700000000000075783e-02,0,0);
INSERT INTO "totals" VALUES('turn 1','',3300,3.44700000000000075783e-02,0,0);
CREATE TABLE turns (
    serial INTEGER PRIMARY KEY, session TEXT NOT NULL, started REAL, steady REAL, prompted INT, rules JSON_TEXT,
    directives JSON_TEXT, surroundings JSON_TEXT, keywords JSON_TEXT, shared TEXT,
    waited REAL, waiting_since REAL, waiter TEXT, agents INT, samples INT, peak_tokens REAL, peak_usd REAL,
    winding_down TEXT, wound_down_by TEXT, stopped_by TEXT, verdict TEXT
);
INSERT INTO "turns" VALUES(1,'b649c3e6-a5d7-4d00-99a0-da238e16f34b',1.79889229131099724762e+09,15480.356565348,1,'{"limits": [{"scope": "turn", "unit": "tokens", "amount": 5000, "layer": "prompt", "source": "the prompt"}, {"scope": "session", "unit": "tokens", "amount": 50000, "layer": "project", "source": "/project/.claude/pacer.toml"}], "agents": {"*": {"limits": [], "bounds": [{"layer": "project", "max_effort": "high"}]}}, "pace": null, "show_clock": "always", "urge": false, "shared_name": null, "worktree": {"pool": 0, "setup": [], "teardown": []}}','{"tokens": 5000}','{"settings": {"managed": {}, "flag": {}, "local": {}, "project": {}, "user": {}}, "env": null, "subagent_env": null, "flag": null, "ultracode": false, "max_thinking_tokens": null}','[]',NULL,0.0,1.79889229207305717463e+09,'main',1,4,1000.0,0.010245,'turn.tokens','turn.tokens','turn.tokens','Stopped by the turn''s limit of 5k output tokens (turn.tokens), set by the prompt. The work is incomplete. A new prompt has a fresh budget; for more, start it with a larger one, such as +10k.');
CREATE INDEX sessions_by_project ON sessions (project, active);
CREATE INDEX sessions_unsettled ON sessions (active) WHERE NOT settled;
CREATE INDEX turns_by_session ON turns (session);
CREATE INDEX agents_running ON agents (turn) WHERE ended IS NULL;
CREATE INDEX agents_undelivered ON agents (session) WHERE NOT delivered;
CREATE INDEX requests_by_session ON requests (session, at);
CREATE INDEX notes_untold ON notes (session, audience) WHERE NOT told;
COMMIT;
PRAGMA user_version = 1;
