"""Cursor's command-line agent."""
