"""Which machine this is, as far as process ids and a shared home folder are concerned."""

import hashlib
import os
import sys
from functools import cache
from pathlib import Path

from fleetview.core.model.errors import NoNewsError
from fleetview.core.model.ids import Machine
from fleetview.host import proc

BOOT_VARIABLE = "FLEETVIEW_BOOT_ID"
"""Stands in for the kernel's boot id, so that a reboot can be tried without one."""


@cache
def this_machine() -> Machine:
    try:
        # The machine's own id is not meant to be published, so only a digest of it is kept.
        name = hashlib.sha256(b"fleetview " + _lasting_id()).hexdigest()[:12]
        boot = os.environ.get(BOOT_VARIABLE) or _boot_id()
        namespace_link = Path("/proc/self/ns/pid")
        namespace = str(namespace_link.readlink()) if namespace_link.is_symlink() else ""
    except OSError as error:
        raise NoNewsError(f"this machine could not be identified: {error.strerror}") from error
    return Machine(name, boot, namespace)


def _boot_id() -> str:
    if sys.platform == "darwin":
        import ctypes

        boot_uuid = ctypes.create_string_buffer(64)
        size = ctypes.c_size_t(len(boot_uuid))
        ctypes.CDLL(None).sysctlbyname(b"kern.bootsessionuuid", boot_uuid, ctypes.byref(size), None, 0)
        return boot_uuid.value.decode()
    return proc.boot_id()


def _lasting_id() -> bytes:
    """A host's name is the last resort, because a laptop's changes with its network."""
    if sys.platform == "darwin":
        import ctypes

        host_uuid = ctypes.create_string_buffer(16)
        wait_for_ever = (ctypes.c_long * 2)()
        ctypes.CDLL(None).gethostuuid(host_uuid, wait_for_ever)
        return host_uuid.raw
    return _read_if_present("/etc/machine-id") or os.fsencode(os.uname().nodename)


def _read_if_present(path: str) -> bytes:
    try:
        return Path(path).read_bytes().strip()
    except (FileNotFoundError, PermissionError):
        return b""


def could_have_seen(at: float) -> bool:
    """Whether something that fleetview recorded at this time, on an unnamed machine, can have been in sight of here.

    It cannot if this kernel was running then and this process namespace was not: that was a container's host.
    """
    import psutil  # only the upgrade of an old ledger comes here

    try:
        namespace_started_at = psutil.Process(1).create_time()
    except psutil.Error:
        return True
    return not psutil.boot_time() < at < namespace_started_at
