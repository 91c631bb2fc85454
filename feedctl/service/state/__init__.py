"""One tank's part of the ledger, held in memory."""
