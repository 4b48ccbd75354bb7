"""A strict stand-in for the three model APIs, on loopback. docs/stand-in.md lists its rules."""

from arcbench.offline.server.faults import TRANSIENT, always, chaos
from arcbench.offline.server.service import StandIn

__all__ = ["TRANSIENT", "StandIn", "always", "chaos"]
