"""Judging saved screens and transcripts. It needs no tmux and no ledger."""
