-- What a finding needs to be told once and to outlive a change of labels, and what a reporter has said of it.

ALTER TABLE finding ADD COLUMN outlook TEXT NOT NULL DEFAULT ''; -- the sentence about what is to come
ALTER TABLE finding ADD COLUMN first_labels BLOB NOT NULL DEFAULT x''; -- packed; empty unless it has gained some
ALTER TABLE finding ADD COLUMN sightings INTEGER NOT NULL DEFAULT 1; -- passes running, at warning or above
ALTER TABLE finding ADD COLUMN was_confirmed INTEGER NOT NULL DEFAULT 1;
ALTER TABLE finding ADD COLUMN why TEXT NOT NULL DEFAULT ''; -- JSON: a further member of the evidence
ALTER TABLE finding ADD COLUMN why_sentence TEXT NOT NULL DEFAULT '';

UPDATE finding SET summary = substr(summary, 1, instr(summary, ' At that rate ') - 1)
    WHERE resolved_ms > 0 AND instr(summary, ' At that rate ');
UPDATE finding SET evidence = json_remove(evidence, '$.seconds_to_limit') WHERE resolved_ms > 0 AND json_valid(evidence);

-- A notice's state is now told, muted or ended.
DELETE FROM notice WHERE state = 'pending';
ALTER TABLE notice ADD COLUMN away_ms INTEGER NOT NULL DEFAULT 0; -- without an open finding since then, or 0
ALTER TABLE notice ADD COLUMN hold_ms INTEGER NOT NULL DEFAULT 0; -- how long it must be away to end
