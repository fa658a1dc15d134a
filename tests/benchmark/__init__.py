"""`make bench`: what fleetview costs, beside tmux alone and beside a monitor that polls with libtmux."""
