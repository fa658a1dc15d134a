"""Whom a response is charged to, and what it costs."""
