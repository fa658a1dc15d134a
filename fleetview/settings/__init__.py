"""The user's settings and screen rules, and where fleetview keeps its files."""
