-- From here on, blocks may hold Huffman codes, and a segment of one block has no label index.

-- A finding's events lie together, and need no index.
ALTER TABLE finding_event RENAME TO old_event;
CREATE TABLE finding_event (
    finding TEXT NOT NULL,
    number INTEGER NOT NULL, -- from 1, for each finding
    time_ms INTEGER NOT NULL,
    event TEXT NOT NULL, -- opened, changed or resolved
    severity TEXT NOT NULL,
    summary TEXT NOT NULL,
    PRIMARY KEY (finding, number)
) WITHOUT ROWID;
INSERT INTO finding_event
SELECT finding, row_number() OVER (PARTITION BY finding ORDER BY id), time_ms, event, severity, summary FROM old_event;
DROP TABLE old_event;

-- When detection last ran. A host is not blamed for the time that the collector was away.
INSERT INTO setting SELECT 'last_pass_ms', last_pass_ms FROM detection;
DROP TABLE detection;
