"""The Textual console. It draws a view and emits intents; it decides nothing."""
