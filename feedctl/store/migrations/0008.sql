-- How the fish took a meal, as the sensors heard it and as a person saw it. They are null where that is not known.
ALTER TABLE meals ADD COLUMN response TEXT;
ALTER TABLE meals ADD COLUMN likely_waste_g REAL;
ALTER TABLE meals ADD COLUMN saw TEXT;
