"""The live parts of the screen, drawn as lines. A panel keeps its own scroll position and nothing else."""
