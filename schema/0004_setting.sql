-- From here on, blocks may hold Huffman codes, a segment of one block has no label index, and a file may lack the
-- tables of findings.sql. Older files got those in migration 2, along with this one, which becomes a setting.
CREATE TABLE IF NOT EXISTS detection (last_pass_ms INTEGER NOT NULL);
INSERT INTO setting SELECT 'last_pass_ms', last_pass_ms FROM detection;
DROP TABLE detection;
