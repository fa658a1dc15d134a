"""What crosses a link. It is not public, but hosts may run other releases: so add, and never rename or remove."""
