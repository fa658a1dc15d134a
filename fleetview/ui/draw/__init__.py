"""Pure functions from data to lines of spans. They know no theme and no terminal: their colours are meanings."""
