"""A real PostgreSQL server on loopback, with its files in a temporary folder."""

import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.listener import LOOPBACK
from tests.support.programs import find_postgres, required
from tests.support.waiting import wait_for

OWNER = "fleet"
# Only the owner and this role log in without a password.
GUEST = "guest"
_ACCESS = f"host all {OWNER},{GUEST} {LOOPBACK}/32 trust\nhost all all {LOOPBACK}/32 scram-sha-256\n"
_SETTINGS = [f"listen_addresses={LOOPBACK}", "unix_socket_directories=", "fsync=off", "shared_buffers=16MB"]


class PrivatePostgres:
    """One server. It keeps its port and its data over `stop` and `start`."""

    def __init__(self):
        self._programs = required(find_postgres(), "PostgreSQL")
        self._numbers = itertools.count()
        self._process = None
        self.folder = Path(tempfile.mkdtemp(prefix="fv-pg-", dir="/tmp"))
        self._options = {"cwd": self.folder, "env": {"LC_ALL": "C", "PATH": os.defpath}}
        if os.getuid() == 0:
            # PostgreSQL refuses to run as root.
            user = pwd.getpwnam("nobody")
            os.chown(self.folder, user.pw_uid, user.pw_gid)
            self._options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        words = [self._programs / "initdb", "-D", "data", "-U", OWNER, "-E", "UTF8", "--no-sync"]
        made = subprocess.run(words, capture_output=True, text=True, check=False, **self._options)
        assert made.returncode == 0, made.stderr
        (self.folder / "data/pg_hba.conf").write_text(_ACCESS)
        # While the server is stopped, this keeps the port from being given to another test.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind((LOOPBACK, 0))
        self.port = self._reservation.getsockname()[1]
        self.start()
        self.execute(f"CREATE ROLE {GUEST} LOGIN")

    def address(self, name, *, port=None, user=OWNER):
        return f"postgresql://{user}@{LOOPBACK}:{port or self.port}/{name}"

    def execute(self, statement, values=None, *, name="postgres"):
        """As the owner. Returns the rows, if the statement gives any."""
        with psycopg.connect(self.address(name), autocommit=True) as connection:
            cursor = connection.execute(statement, values)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        self.start()
        database = Database(self, f"test_{next(self._numbers)}")
        database.create()
        return database

    def start(self):
        if self._process:
            return
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        words = [self._programs / "postgres", "-D", "data", "-p", str(self.port), *settings]
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self._options)
        wait_for(self._is_ready)

    def stop(self):
        if self._process:
            self._process.send_signal(signal.SIGINT)
            self._process.wait(60)
            self._process = None

    def close(self):
        self.stop()
        self._reservation.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _is_ready(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        try:
            return self.execute("SELECT true")
        except psycopg.OperationalError:
            return False


class Database:
    """An empty database. `address` is what `[shared] database` takes."""

    def __init__(self, server, name):
        self.server = server
        self.name = name
        self.address = server.address(name)

    def address_through(self, proxy):
        return self.server.address(self.name, port=proxy.port)

    def address_for(self, user):
        return self.server.address(self.name, user=user)

    def execute(self, statement, values=None):
        return self.server.execute(statement, values, name=self.name)

    def create(self):
        self.server.execute(f"CREATE DATABASE {self.name}")

    def drop(self):
        self.server.start()
        self.server.execute(f"DROP DATABASE IF EXISTS {self.name} WITH (FORCE)")
