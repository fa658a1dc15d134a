"""This machine: tmux, the mirror, processes and files that grow."""
