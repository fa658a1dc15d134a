import sys

import psutil
import pytest

from fleetview.host import mounts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere psutil lists them")

LISTING = rb"""/dev/sda1 / ext4 rw 0 0
server:/homes /net/ada\040b\134c nfs4 rw 0 0
tmpfs /net/ada\040b\134c/scratch tmpfs rw 0 0
/dev/sdb1 /hidden ext4 rw 0 0
ada@server: /hidden fuse.sshfs rw 0 0
"""


def test_the_file_systems_are_those_that_psutil_lists():
    assert mounts.file_systems() == {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}


def test_the_innermost_and_latest_mount_decides(tmp_path, monkeypatch):
    (tmp_path / "mounts").write_bytes(LISTING)
    monkeypatch.setattr(mounts, "_LINUX_MOUNTS", tmp_path / "mounts")
    folders = ["/", r"/net/ada b\c", r"/net/ada b\c/state", r"/net/ada b\c/scratch/state", r"/net/ada b\cd", "/hidden"]
    assert [folder for folder in folders if mounts.is_on_network(folder)] == [folders[1], folders[2], "/hidden"]
