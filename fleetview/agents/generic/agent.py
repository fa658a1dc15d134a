"""A program that no other agent recognises. It is watched only where a pane asks for it."""

from collections.abc import Sequence

from fleetview.agents.base import Agent, BindRequest, BindResult
from fleetview.agents.generic.spec import SPEC


class Generic(Agent):
    """Has a screen and nothing else."""

    name = "generic"
    spec = SPEC

    def bind(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        return BindResult(why_unbound="a generic program has no transcript")


AGENT = Generic
