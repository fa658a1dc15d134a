"""Comparing, formatting and masking text."""
