"""What opens over the panels. A dialog holds on to what it names, so the list may re-sort beneath it."""
