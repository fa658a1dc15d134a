"""The plain data that every layer shares."""
