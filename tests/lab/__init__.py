"""Real agent CLIs in a private tmux server, talking to a stand-in model. See docs/lab.md."""
