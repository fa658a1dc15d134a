"""What the operator is told about a pane."""
