BEGIN TRANSACTION;
CREATE TABLE agents (
    serial INTEGER PRIMARY KEY, id TEXT NOT NULL, session TEXT NOT NULL, turn INT NOT NULL,
    type TEXT, description TEXT, name TEXT, parent TEXT, call TEXT, run TEXT, background INT,
    model TEXT, effort TEXT, declared TEXT, requested TEXT, corrected TEXT, explicit TEXT,
    source TEXT, lowered_by TEXT,
    started REAL, resumed REAL, seen REAL, ended REAL, seconds REAL, joined REAL, shell_at REAL, delivered INT,
    phase TEXT, noticed INT, near_limit INT, tool_calls INT, open_calls INT, peak_tokens REAL, peak_usd REAL,
    wound_down_by TEXT, stopped_by TEXT, stop_reason TEXT,
    transcript TEXT, cursor INT, last_call TEXT, worktree TEXT, context INT DEFAULT 0, added INT DEFAULT 0, cached INT DEFAULT 0, cached_at REAL DEFAULT 0, cached_model TEXT, hour_cache INT DEFAULT 0, usual REAL DEFAULT 0, last_output INT DEFAULT 0, cuts INT DEFAULT 0, delegating INT DEFAULT 0, warned JSON_TEXT DEFAULT '[]', stop_asked TEXT, trail TEXT DEFAULT '', repeats INT DEFAULT 0, fast INT DEFAULT 0, failed_with TEXT, endings JSON_TEXT, definition TEXT,
    UNIQUE (session, id)
);
INSERT INTO "agents" VALUES(1,'main','e433165b-3aaa-4ab6-909c-e802377cb226',1,'main','',NULL,NULL,NULL,NULL,0,'claude-sonnet-5-6','medium',NULL,NULL,NULL,NULL,'model-default',NULL,1800000000.0,1800000000.0,1800000000.0,1800000000.0,0.0,0.0,0.0,1,'working',NULL,0,1,0,NULL,NULL,NULL,NULL,NULL,'/transcripts/e433165b-3aaa-4ab6-909c-e802377cb226.jsonl',NULL,NULL,NULL,1160,0,1050,1800000000.0,'claude-sonnet-5-6',0,292.0,100,0,0,'[]',NULL,'',0,0,NULL,NULL,NULL);
INSERT INTO "agents" VALUES(2,'a0000000000000003','e433165b-3aaa-4ab6-909c-e802377cb226',1,'general-purpose','w0',NULL,'main','toolu_2',NULL,0,'claude-sonnet-5-6','medium',NULL,NULL,NULL,NULL,'model-default',NULL,1800000000.0,1800000000.0,1800000000.0,1800000000.0,0.0,0.0,0.0,1,'overdue',NULL,0,4,0,NULL,NULL,NULL,'turn.tokens','the turn''s limit of 6k output tokens (turn.tokens)',NULL,NULL,NULL,NULL,2060,38,1050,1800000000.0,'claude-sonnet-5-6',0,1000.0,1000,0,0,'["loop"]',NULL,'',0,0,NULL,NULL,NULL);
CREATE TABLE calls (id TEXT NOT NULL UNIQUE, turn INT, requested TEXT, corrected TEXT, counted INT);
INSERT INTO "calls" VALUES('toolu_2',1,NULL,NULL,0);
CREATE TABLE facts (name TEXT PRIMARY KEY, value JSON_TEXT) WITHOUT ROWID;
INSERT INTO "facts" VALUES('rates claude-sonnet-5-6','{"input":[[0,2.0]],"output":[[0,10.0]],"cache_read":[[0,0.1]],"cache_write":[[0,2.5]],"hour_cache_write":[[0,4.0]],"web_search":[[0,10000.0]],"priced":true,"day":"2027-01-15","of":"claude-sonnet-5-6"}');
CREATE TABLE findings (session TEXT PRIMARY KEY, ended REAL, found JSON_TEXT) WITHOUT ROWID;
CREATE TABLE flights (
    key TEXT NOT NULL UNIQUE, agent INT, client INT, scopes JSON_TEXT, tokens REAL, usd REAL, renewed REAL
);
CREATE TABLE hours (
    hour INT, day TEXT, project TEXT, type TEXT, model TEXT, effort TEXT,
    input_tokens INT, output_tokens INT, cache_read_tokens INT, cache_write_tokens INT, usd REAL,
    requests INT, estimated INT, unpriced INT,
    PRIMARY KEY (hour, day, project, type, model, effort)
) WITHOUT ROWID;
INSERT INTO "hours" VALUES(500000,'2027-01-15','/project','general-purpose','claude-sonnet-5-6','medium',40,4000,4000,200,4.09799999999999955968e-02,4,0,0);
INSERT INTO "hours" VALUES(500000,'2027-01-15','/project','main','claude-sonnet-5-6','medium',20,200,2000,100,0.00249,2,0,0);
CREATE TABLE loops (session TEXT NOT NULL, agent TEXT NOT NULL, cause TEXT, at REAL, length INT, repeats INT);
INSERT INTO "loops" VALUES('e433165b-3aaa-4ab6-909c-e802377cb226','a0000000000000003','repeats',1800000000.0,3,4);
CREATE TABLE notes (
    session TEXT, audience TEXT, topic TEXT, text TEXT, about INT, told INT, UNIQUE (session, audience, topic)
);
INSERT INTO "notes" VALUES('e433165b-3aaa-4ab6-909c-e802377cb226','person','echo 1','This turn''s budget: 6,000 output tokens.',NULL,1);
INSERT INTO "notes" VALUES('e433165b-3aaa-4ab6-909c-e802377cb226','person','winding 1 turn.tokens','Winding down: little is left of the turn''s limit of 6k output tokens (turn.tokens).',NULL,1);
INSERT INTO "notes" VALUES('e433165b-3aaa-4ab6-909c-e802377cb226','away','winding_down 1 turn.tokens','',NULL,1);
INSERT INTO "notes" VALUES('e433165b-3aaa-4ab6-909c-e802377cb226','person','loop 2 1','Agent "w0" (a0000000000000003) has made the same tool calls 4 times in a row, with the same results.',NULL,1);
INSERT INTO "notes" VALUES('e433165b-3aaa-4ab6-909c-e802377cb226','person','stopped 1 turn.tokens','Stopped by the turn''s limit of 6k output tokens (turn.tokens), set by the prompt. The work is incomplete. Type `continue` for as much again, or `+12k continue` for more.',NULL,1);
INSERT INTO "notes" VALUES('e433165b-3aaa-4ab6-909c-e802377cb226','lead','stopped 2 1','[pacer] Agent "w0" (a0000000000000003) was stopped by the turn''s limit of 6k output tokens (turn.tokens), not by the user. Its work is incomplete.',2,1);
INSERT INTO "notes" VALUES('e433165b-3aaa-4ab6-909c-e802377cb226','away','stopped 1 turn.tokens','',NULL,1);
CREATE TABLE requests (
    key TEXT NOT NULL UNIQUE, session TEXT NOT NULL, agent TEXT NOT NULL, turn INT, owner INT,
    at REAL, day TEXT, type TEXT, model TEXT, effort TEXT,
    input_tokens INT, output_tokens INT, cache_read_tokens INT, cache_write_tokens INT, usd REAL,
    estimated INT, priced INT, digest INT
);
INSERT INTO "requests" VALUES('e433165b-3aaa-4ab6-909c-e802377cb226 2','e433165b-3aaa-4ab6-909c-e802377cb226','main',1,1,1800000000.0,'2027-01-15','main','claude-sonnet-5-6','medium',10,100,1000,50,0.001245,0,1,NULL);
INSERT INTO "requests" VALUES('e433165b-3aaa-4ab6-909c-e802377cb226 11','e433165b-3aaa-4ab6-909c-e802377cb226','a0000000000000003',1,2,1800000000.0,'2027-01-15','general-purpose','claude-sonnet-5-6','medium',10,1000,1000,50,1.02449999999999988992e-02,0,1,NULL);
INSERT INTO "requests" VALUES('e433165b-3aaa-4ab6-909c-e802377cb226 12','e433165b-3aaa-4ab6-909c-e802377cb226','a0000000000000003',1,2,1800000000.0,'2027-01-15','general-purpose','claude-sonnet-5-6','medium',10,1000,1000,50,1.02449999999999988992e-02,0,1,NULL);
INSERT INTO "requests" VALUES('e433165b-3aaa-4ab6-909c-e802377cb226 16','e433165b-3aaa-4ab6-909c-e802377cb226','a0000000000000003',1,2,1800000000.0,'2027-01-15','general-purpose','claude-sonnet-5-6','medium',10,1000,1000,50,1.02449999999999988992e-02,0,1,NULL);
INSERT INTO "requests" VALUES('e433165b-3aaa-4ab6-909c-e802377cb226 19','e433165b-3aaa-4ab6-909c-e802377cb226','a0000000000000003',1,2,1800000000.0,'2027-01-15','general-purpose','claude-sonnet-5-6','medium',10,1000,1000,50,1.02449999999999988992e-02,0,1,NULL);
INSERT INTO "requests" VALUES('e433165b-3aaa-4ab6-909c-e802377cb226 3','e433165b-3aaa-4ab6-909c-e802377cb226','main',1,1,1800000000.0,'2027-01-15','main','claude-sonnet-5-6','medium',10,100,1000,50,0.001245,0,1,NULL);
CREATE TABLE seen (fingerprint TEXT PRIMARY KEY, registration TEXT, at REAL) WITHOUT ROWID;
CREATE TABLE sessions (
    id TEXT NOT NULL UNIQUE, project TEXT NOT NULL, transcript TEXT, client INT, bridged INT,
    started REAL, active REAL, ended REAL, since REAL, host INT, schedules JSON_TEXT,
    inherited JSON_TEXT, bill_offset REAL, settled INT
, openings JSON_TEXT, factors JSON_TEXT, cap_holds INT DEFAULT 1, schedule_turns JSON_TEXT, jobs JSON_TEXT);
INSERT INTO "sessions" VALUES('e433165b-3aaa-4ab6-909c-e802377cb226','/project','/transcripts/e433165b-3aaa-4ab6-909c-e802377cb226.jsonl',10000001,1,1800000000.0,1800000000.0,1800000000.0,0.0,NULL,NULL,'{"input_tokens":0.0,"output_tokens":0.0,"cache_read_tokens":0.0,"cache_write_tokens":0.0,"usd":0.0}',4.34699999999999947553e-02,1,'{"main":1060,"general-purpose":1060}',NULL,1,NULL,NULL);
CREATE TABLE totals (
    scope TEXT, day TEXT, tokens INT, usd REAL, estimated INT, unpriced INT, PRIMARY KEY (scope, day)
) WITHOUT ROWID;
INSERT INTO "totals" VALUES('agent 1 of turn 1','',200,0.00249,0,0);
INSERT INTO "totals" VALUES('agent 2 of turn 1','',4000,4.09799999999999955968e-02,0,0);
INSERT INTO "totals" VALUES('all','2027-01-15',4200,4.34699999999999947553e-02,0,0);
INSERT INTO "totals" VALUES('project /project','2027-01-15',4200,4.34699999999999947553e-02,0,0);
INSERT INTO "totals" VALUES('session e433165b-3aaa-4ab6-909c-e802377cb226','',4200,4.34699999999999947553e-02,0,0);
INSERT INTO "totals" VALUES('turn 1','',4200,4.34699999999999947553e-02,0,0);
CREATE TABLE turns (
    serial INTEGER PRIMARY KEY, session TEXT NOT NULL, started REAL, steady REAL, prompted INT, rules JSON_TEXT,
    directives JSON_TEXT, surroundings JSON_TEXT, keywords JSON_TEXT, shared TEXT,
    waited REAL, waiting_since REAL, waiter TEXT, agents INT, samples INT, peak_tokens REAL, peak_usd REAL,
    winding_down TEXT, wound_down_by TEXT, stopped_by TEXT, verdict TEXT
, usual REAL DEFAULT 0, passed TEXT, stop_asked TEXT, quota JSON_TEXT, paused_by TEXT, pauses INT DEFAULT 0, origin INT);
INSERT INTO "turns" VALUES(1,'e433165b-3aaa-4ab6-909c-e802377cb226',1800000000.0,0.0,1,'{"limits":[{"scope":"turn","unit":"tokens","amount":6000,"layer":"prompt","source":"the prompt"}],"ceilings":[],"pausing":[],"agents":{"*":{"limits":[],"bounds":[]}},"pace":null,"show_clock":"always","urge":false,"shared_name":null,"worktree":{"pool":0,"setup":[],"teardown":[]}}','{"tokens":6000}','{"settings":{"managed":{},"flag":{},"local":{},"project":{},"user":{}},"env":null,"subagent_env":null,"flag":null,"ultracode":false,"pins":{},"pricing":null,"max_output":null,"max_thinking_tokens":null}','[]',NULL,0.0,1800000000.0,'main',1,NULL,NULL,NULL,'turn.tokens','turn.tokens','turn.tokens','Stopped by the turn''s limit of 6k output tokens (turn.tokens), set by the prompt. The work is incomplete. Type `continue` for as much again, or `+12k continue` for more. `claude --resume e433165b-3aaa-4ab6-909c-e802377cb226` opens this session again.',754.24,NULL,NULL,'{}',NULL,0,NULL);
CREATE INDEX sessions_by_project ON sessions (project, active);
CREATE INDEX sessions_unsettled ON sessions (active) WHERE NOT settled;
CREATE INDEX turns_by_session ON turns (session);
CREATE INDEX agents_running ON agents (turn) WHERE ended IS NULL;
CREATE INDEX agents_undelivered ON agents (session) WHERE NOT delivered;
CREATE INDEX requests_by_session ON requests (session, at);
CREATE INDEX notes_untold ON notes (session, audience) WHERE NOT told;
CREATE INDEX sessions_in_jobs ON sessions (active) WHERE jobs IS NOT NULL;
CREATE INDEX loops_by_agent ON loops (session, agent);
COMMIT;
PRAGMA user_version = 3;
