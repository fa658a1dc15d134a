"""The parts of the screen, each named for its place. A panel keeps its own scroll position and nothing else."""
