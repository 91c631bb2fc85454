-- The model of a tank has two more traits, so each tank's response is learned again. Its usual meal and lean are kept.
UPDATE memos SET text = json_remove(text, '$.profile.sources')
WHERE CASE WHEN json_valid(text) THEN json_type(text, '$.profile.sources') END IS NOT NULL;
