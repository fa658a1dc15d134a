"""Any other program, judged by its screen alone."""
