-- The first released format: the samples. docs/storage.md describes the blobs.

-- One row for each group commit. journal_bytes is the size of all rows so far, this one included.
CREATE TABLE journal (
    number INTEGER PRIMARY KEY,
    head INTEGER NOT NULL,
    committed_ms INTEGER NOT NULL,
    journal_bytes INTEGER NOT NULL,
    data BLOB NOT NULL
);

-- What heads up to last_head were sealed or merged into. Where two hold a sample, the lower last_head wins.
CREATE TABLE segment (
    id INTEGER PRIMARY KEY,
    last_head INTEGER NOT NULL,
    min_ms INTEGER NOT NULL,
    max_ms INTEGER NOT NULL,
    blocks INTEGER NOT NULL,
    series INTEGER NOT NULL,
    samples INTEGER NOT NULL,
    longest INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    page_keys BLOB NOT NULL,
    checksum INTEGER -- 32 bits above, of id, last_head and blocks; 32 below, of the span and page_keys
);

-- id is segment << 24 | n: the segment's blocks, then their spans of time, then the pages of its label index.
-- Rows of no segment are garbage.
CREATE TABLE part (id INTEGER PRIMARY KEY, data BLOB NOT NULL);

-- Series with this packed label are gone from heads up to last_head.
CREATE TABLE purge (last_head INTEGER PRIMARY KEY, label BLOB NOT NULL);

-- The last journal row that each forwarding target has dealt with.
CREATE TABLE feed (name TEXT PRIMARY KEY, confirmed INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE setting (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- What senders last said about each metric family, as one zstd blob; collector/ingest/metadata.c has the layout.
CREATE TABLE metadata (id INTEGER PRIMARY KEY CHECK (id = 1), data BLOB NOT NULL);
