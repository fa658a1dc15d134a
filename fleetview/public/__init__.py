"""The objects that scripts get, as JSON and from Python, and how they are made from the engine's own."""
