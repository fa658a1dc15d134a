"""The simulated Codex, which runs its turns itself, as with `--no-daemon`."""
