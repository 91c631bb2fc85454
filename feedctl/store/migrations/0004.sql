-- Portions that were missed together share one record, from `slot` through `last_slot`.
ALTER TABLE meals ADD COLUMN last_slot TEXT;
