"""Whether a folder lies on a network file system."""

import os
import re
import sys
from pathlib import Path

from fleetview.core.model.errors import NoNewsError

_LINUX_MOUNTS = Path("/proc/self/mounts")
_OCTAL_ESCAPE = re.compile(rb"\\([0-3][0-7][0-7])")

# SQLite's write-ahead log needs shared memory, which machines that mount one of these do not have in common.
_NETWORK_FILE_SYSTEMS = {
    "9p",
    "afpfs",
    "afs",
    "beegfs",
    "ceph",
    "cifs",
    "fakeowner",
    "fuse.ceph-fuse",
    "fuse.glusterfs",
    "fuse.grpcfuse",
    "fuse.sshfs",
    "glusterfs",
    "gpfs",
    "lustre",
    "nfs",
    "nfs4",
    "smb3",
    "smbfs",
    "vboxsf",
    "virtiofs",
    "webdav",
}


def is_on_network(folder: Path) -> bool:
    """Whether other machines may have this folder too. It need not exist yet."""
    real = Path(os.path.realpath(folder))
    try:
        mounted = file_systems()
    except OSError as error:
        raise NoNewsError(f"the mounted file systems could not be listed: {error.strerror}") from error
    for holder in map(str, (real, *real.parents)):
        if holder in mounted:
            return mounted[holder] in _NETWORK_FILE_SYSTEMS
    return False


def file_systems() -> dict[str, str]:
    """The type of each, by its mount point. Of two on one folder, the later hides the earlier."""
    if sys.platform == "linux":
        rows = [line.split(b" ") for line in _LINUX_MOUNTS.read_bytes().split(b"\n") if line]
        return {_unescaped(row[1]): _unescaped(row[2]) for row in rows}
    import psutil  # it takes a tenth of a command's time to import, and every command comes here

    return {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}


def _unescaped(field: bytes) -> str:
    return os.fsdecode(_OCTAL_ESCAPE.sub(lambda found: bytes([int(found[1], 8)]), field))
