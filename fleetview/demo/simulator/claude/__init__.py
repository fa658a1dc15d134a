"""The simulated Claude Code."""
