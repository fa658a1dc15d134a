"""Whether a credential can take work, and which one should."""
