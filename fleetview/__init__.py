"""A terminal console that tells the truth about every turn of the coding agents in tmux panes."""

import logging

# Without a handler, Python would print warnings over the console.
logging.getLogger(__name__).addHandler(logging.NullHandler())
