"""Counting tokens, and pricing them. The watcher's own part is in `watch/usage.py`."""
