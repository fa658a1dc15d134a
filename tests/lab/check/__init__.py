"""The release check: it takes a release of a CLI through the main scenarios, and reports what fleetview gets wrong."""
