"""Credentials in the ledger, and the placing of work on them."""
