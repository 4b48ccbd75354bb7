"""The replay viewer: two episodes side by side, from disk. See docs/logs.md#replays."""

from arcbench.viewer.site import link, write_replays

__all__ = ["link", "write_replays"]
