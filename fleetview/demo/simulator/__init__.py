"""Stand-ins for Claude Code and Codex: real processes, with their screens, keys and files, and no model behind them.

Hundreds run at once, so this package imports only the standard library, and little of that.
"""
