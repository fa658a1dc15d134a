"""What a tool call writes, read from its arguments."""
