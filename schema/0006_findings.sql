-- Findings, and what people have said about them. Times are Unix milliseconds.
-- A file of format 5 has these tables only if something was ever written to them.

CREATE TABLE IF NOT EXISTS finding (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    labels BLOB NOT NULL, -- packed
    severity TEXT NOT NULL,
    summary TEXT NOT NULL,
    advice TEXT NOT NULL,
    command TEXT NOT NULL,
    evidence TEXT NOT NULL, -- JSON
    chart TEXT NOT NULL, -- JSON
    seconds_to_limit REAL NOT NULL, -- 0: none is known
    processes INTEGER NOT NULL,
    since_ms INTEGER NOT NULL,
    opened_ms INTEGER NOT NULL,
    updated_ms INTEGER NOT NULL,
    fading_ms INTEGER NOT NULL, -- absent or milder since then, or 0
    resolved_ms INTEGER NOT NULL -- 0 while open
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS finding_by_resolution ON finding (resolved_ms);

CREATE TABLE IF NOT EXISTS finding_event (
    id INTEGER PRIMARY KEY,
    finding TEXT NOT NULL,
    time_ms INTEGER NOT NULL,
    event TEXT NOT NULL, -- opened, changed or resolved
    severity TEXT NOT NULL,
    summary TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS finding_event_by_finding ON finding_event (finding);

CREATE TABLE IF NOT EXISTS retired_host (
    host TEXT PRIMARY KEY,
    retired_ms INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS mute (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    selector TEXT NOT NULL,
    until_ms INTEGER NOT NULL,
    comment TEXT NOT NULL,
    created_ms INTEGER NOT NULL
);

CREATE TABLE IF NOT EXISTS mark (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    selector TEXT NOT NULL, -- empty: everything
    time_ms INTEGER NOT NULL,
    text TEXT NOT NULL
);

-- What people have been told about each cause.
CREATE TABLE IF NOT EXISTS notice (
    cause TEXT PRIMARY KEY,
    state TEXT NOT NULL, -- pending, told or muted
    severity TEXT NOT NULL,
    told_ms INTEGER NOT NULL,
    alert_labels TEXT NOT NULL, -- JSON: its identity in Alertmanager
    alert TEXT NOT NULL -- JSON: the whole alert
) WITHOUT ROWID;

-- Messages that have yet to be delivered.
CREATE TABLE IF NOT EXISTS outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    target INTEGER NOT NULL, -- a hash of the address, which may be a secret
    created_ms INTEGER NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS outbox_by_target ON outbox (target);
