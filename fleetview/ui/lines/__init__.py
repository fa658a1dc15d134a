"""What the live panels draw with: lines of styled spans. Nothing here knows of panes, turns or fleets."""
