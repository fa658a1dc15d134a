"""What workers and turns have changed."""
