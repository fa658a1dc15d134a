"""Compares the tokens that fleetview counts with what the stand-in model billed, and with ccusage."""
