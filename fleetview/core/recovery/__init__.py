"""What to do about work that has stopped. `policy` decides, and `stagger` says when."""
