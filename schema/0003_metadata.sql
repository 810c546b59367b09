-- What senders last said about each metric family. A changed row gets a new id, so the lowest ids are the oldest.
CREATE TABLE metadata (
    id   INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    type INTEGER NOT NULL, -- numbered as in remote write: 0 unknown, 1 counter, 2 gauge...
    help TEXT NOT NULL,
    unit TEXT NOT NULL
) STRICT;
