"""How a generic program is typed into and interrupted."""

from fleetview.agents.base import CliSpec

SPEC = CliSpec(interrupt=("\x03",), submit_pause=0.3)
