-- What it takes to tell of a host's second outage, of a second escalation, and to a mended address.

-- The last pass that saw it confirmed and not muted, or 0.
ALTER TABLE finding RENAME COLUMN was_confirmed TO heard_ms;
UPDATE finding SET heard_ms = updated_ms WHERE heard_ms;

ALTER TABLE finding ADD COLUMN worsened_ms INTEGER NOT NULL DEFAULT 0; -- when its severity last rose, or 0

ALTER TABLE notice ADD COLUMN milder_ms INTEGER NOT NULL DEFAULT 0; -- open but milder than was told since then, or 0

-- The addresses of the last start, and earlier ones for which messages wait.
CREATE TABLE IF NOT EXISTS receiver (
    target INTEGER PRIMARY KEY, -- as in outbox
    channel INTEGER NOT NULL    -- 0: a webhook; 1: Alertmanager
);
INSERT OR IGNORE INTO receiver SELECT target, body LIKE '[%' FROM outbox;
