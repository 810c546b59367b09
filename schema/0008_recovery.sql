-- What it takes to lose no more than a damaged page held, and to remember what was lost.
-- From this format on, each segment also has a part that describes it: see collector/store/segment/description.h.

-- The start of each journal row that introduces series. Without it, losing that row would cost all their later samples.
CREATE TABLE journal_labels (number INTEGER PRIMARY KEY, head INTEGER NOT NULL, data BLOB NOT NULL);

-- Samples with times from from_ms to to_ms that damage has cost for good.
CREATE TABLE loss (
    id INTEGER PRIMARY KEY,
    found_ms INTEGER NOT NULL,
    from_ms INTEGER NOT NULL,
    to_ms INTEGER NOT NULL,
    what TEXT NOT NULL,
    is_accepted INTEGER NOT NULL -- by making a salvaged copy
);
