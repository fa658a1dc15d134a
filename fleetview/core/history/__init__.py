"""Looking back: matching words against past turns, and summing a night up."""
