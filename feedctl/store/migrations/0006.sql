-- For trials and for tracing. They are empty in a meal from before they were kept.
ALTER TABLE meals ADD COLUMN policy TEXT NOT NULL DEFAULT '';
ALTER TABLE meals ADD COLUMN trial_group TEXT NOT NULL DEFAULT '';
ALTER TABLE meals ADD COLUMN medicine TEXT NOT NULL DEFAULT '';
