"""What is done on an operator's order: sending, waiting, settling, quarantining and launching."""
