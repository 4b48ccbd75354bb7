"""Locks that hold across the nodes of a cluster, or say that they cannot. docs/cluster.md gives the reasons."""

import errno
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from filelock import UnixFileLock

from arcbench.core.errors import ArcbenchError

NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
PER_NODE_OPTIONS = {"nolock", "local_lock=all", "local_lock=flock", "localflock"}  # of NFS and Lustre
CURE = "Set ARCBENCH_STORE to a folder on a file system whose locks work, and move the store there."


class Lock(UnixFileLock):
    def acquire(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().acquire(*arguments, **options)
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise
            raise ArcbenchError(f"{self.lock_file} cannot be locked ({error.strerror}). {CURE}") from None


def make_lock(path: Path, guarded: Sequence[Path]) -> Lock:
    """Its holder sees all that the holder before it did in the `guarded` folders."""
    if "SLURM_JOB_ID" in os.environ and not os.environ.get("ARCBENCH_ONE_NODE"):
        refuse_locks_per_node(path.parent)
    # filelock's fallback is a marker file, which a job killed on another node would never release.
    return Lock(path, poll_interval=0.01, fallback_to_soft=False, on_acquired=lambda _: revalidate(guarded))


def revalidate(folders: Sequence[Path]) -> None:
    """NFS remembers a folder's entries, and their absence, for up to a minute, unless the folder is opened."""
    for folder in folders:
        with suppress(FileNotFoundError):
            os.close(os.open(folder, os.O_RDONLY))


@cache
def refuse_locks_per_node(folder: Path) -> None:
    import psutil

    real = folder.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if real.is_relative_to(mount.mountpoint)]
    mounts.sort(key=lambda mount: len(mount.mountpoint))  # of two at one place, the later hides the earlier
    if mounts and (options := PER_NODE_OPTIONS.intersection(mounts[-1].opts.split(","))):
        raise ArcbenchError(
            f"{mounts[-1].mountpoint} is mounted with `{min(options)}`, so its locks hold on one node only: two jobs "
            f"could pay for one episode, or pass the limits together. {CURE} If the whole run stays on this node, "
            "set ARCBENCH_ONE_NODE=1."
        )
