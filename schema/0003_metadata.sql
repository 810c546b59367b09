-- What senders last said about each metric family, as one zstd blob; collector/ingest/metadata.c has the layout.
CREATE TABLE metadata (id INTEGER PRIMARY KEY CHECK (id = 1), data BLOB NOT NULL);
