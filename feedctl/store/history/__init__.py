"""The ledger's history, shaped for reading: a tank's timeline and trends, and tidy tables."""
