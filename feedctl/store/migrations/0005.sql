-- The spread of a weighing, and a restock's batch.
ALTER TABLE stock ADD COLUMN sd_g REAL;
ALTER TABLE stock ADD COLUMN batch TEXT NOT NULL DEFAULT '';
ALTER TABLE stock ADD COLUMN supplier TEXT NOT NULL DEFAULT '';

-- Fish that were moved without a weight arrived with the mean of the tank that they left.
ALTER TABLE stock ADD COLUMN estimated INTEGER NOT NULL DEFAULT 0;
UPDATE stock SET estimated = 1
WHERE id IN (SELECT id || '+' FROM stock WHERE change = 'moved out' AND weight_g IS NULL);
