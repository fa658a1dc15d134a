"""What the agent packages are built from. Nothing here knows any one CLI."""
