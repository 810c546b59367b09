-- Two checksums of 32 bits: above, of id, last_head and blocks; below, of the span and page_keys. NULL in older rows.
ALTER TABLE segment ADD COLUMN checksum INTEGER;
