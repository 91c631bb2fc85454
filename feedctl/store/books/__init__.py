"""The farm's books, worked out from the ledger: stock, feed, treatments and medicine."""
