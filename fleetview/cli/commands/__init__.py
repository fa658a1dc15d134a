"""The commands. Each file is named for those that it holds, and lists them in `COMMANDS`."""
