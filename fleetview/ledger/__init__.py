"""The SQLite file that every console and command of one user shares."""
