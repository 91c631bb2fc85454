-- The sums of years of meals are read from this alone. A meal enters it only as it ends, which spares the card.
CREATE INDEX ended_meals ON meals (tank, day, feed, kind, grams, run_s) WHERE ended_s IS NOT NULL;
