"""What is particular to opencode 2: a server that runs the turns, and tables of its own in the same database."""
