"""Reading git checkouts, without writing to one or running anything that it names."""
