"""Hosts: this machine with all of its tmux servers, another one over a link, and the serving end of that link."""
