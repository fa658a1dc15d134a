"""The model and every decision about it. Nothing here does I/O or reads a clock; times are epoch seconds."""
