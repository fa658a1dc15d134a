"""The turn logic. Everything outside this package enters it through `step`, and only there."""
