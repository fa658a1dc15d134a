"""What is done to workers: starting, restarting, restoring, renaming and closing them."""
