"""The past of one tmux server: listing, searching, summing up, explaining and pruning it."""
