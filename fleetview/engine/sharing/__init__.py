"""Sharing quarantines and load between hosts."""
