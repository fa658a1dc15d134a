"""A program that no other agent recognises. It is watched only where a pane asks for it."""

from collections.abc import Sequence

from fleetview.agents.base import Agent, Controls, Link, Seat


class Generic(Agent):
    name = "generic"
    controls = Controls(interrupt=("\x03",), submit_pause=0.3)

    def link(self, seat: Seat, others: Sequence[Seat]) -> Link:
        return Link(why_unbound="a generic program has no transcript")


AGENT = Generic
