"""Applying the recovery policy to the ledger: by itself in each pass, or once on an order."""
