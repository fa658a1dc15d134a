"""What becomes of a worker as its agent comes and goes."""
