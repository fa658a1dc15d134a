"""Simulated agents, for the demo, the tests and the benchmark."""
