"""The watcher: it collects news of each agent, steps its turns, and commits the result."""
