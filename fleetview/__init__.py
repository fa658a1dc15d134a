"""A terminal console that tells the truth about every turn of the coding agents in tmux panes."""
