-- One entry for each thing that a person recorded. `figures` is a JSON object.
CREATE TABLE entries (
    id TEXT PRIMARY KEY,
    tank TEXT NOT NULL,
    kind TEXT NOT NULL,
    day TEXT NOT NULL,
    entered_s REAL NOT NULL,
    run_s REAL NOT NULL,
    origin TEXT NOT NULL,
    figures TEXT NOT NULL,
    note TEXT NOT NULL,
    undone INTEGER NOT NULL
);
CREATE INDEX entries_by_tank ON entries (tank);

-- The entry of the import that made a stock record. Any other has an entry under its own id.
ALTER TABLE stock ADD COLUMN import_id TEXT NOT NULL DEFAULT '';

-- What was recorded before there were entries gets them, from where it left its mark.
INSERT INTO entries
SELECT id, tank, 'stock', day, entered_s, 0, '', json_object('change', change, 'count', count, 'weight_g', weight_g),
    note, undone
FROM stock WHERE NOT imported
UNION ALL
SELECT id, tank, 'hand feed', day, started_s, run_s, '', json_object('grams', grams), note, 0
FROM meals WHERE kind = 'by hand'
ORDER BY 5;

INSERT INTO entries
SELECT lower(hex(randomblob(6))), memos.id, 'treatment', json_extract(text, '$.treatment.since'), wall_s, run_s, '',
    json_object('percent', json_extract(text, '$.treatment.percent'), 'until', json_extract(text, '$.treatment.until')),
    coalesce(json_extract(text, '$.treatment.note'), ''), 0
FROM memos, checkpoint WHERE CASE WHEN json_valid(text) THEN json_extract(text, '$.treatment.since') END IS NOT NULL
UNION ALL
SELECT lower(hex(randomblob(6))), memos.id, 'refill', date(wall_s, 'unixepoch'), wall_s, run_s, '',
    json_object('grams', json_extract(text, '$.hopper_left_g')), 'What was left at the upgrade', 0
FROM memos, checkpoint WHERE CASE WHEN json_valid(text) THEN json_extract(text, '$.hopper_left_g') END IS NOT NULL;
