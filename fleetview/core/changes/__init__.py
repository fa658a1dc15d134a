"""Reading and writing diffs, and adding up edits."""
