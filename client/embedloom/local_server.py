"""A private server, run by the program that uses it."""

import os
import re
import secrets
import subprocess
import sys
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from embedloom.client import Client
from embedloom.errors import Unavailable

_OF_ANOTHER_INSTALLATION = ("database_url", "storage_url", "dask_address", "admin_key")
_STOP_SECONDS = 30
_LOG_SHOWN = 4000


def local(folder: str | os.PathLike[str], *, progress: bool | None = None, **settings: object) -> Client:
    """Start a server and a worker on a data folder, which is made if need be, and return their client.

    They stop when the client is closed or this program ends, however it ends. Only this client has the server's key.
    A setting such as `max_k=100` is the variable EMBEDLOOM_MAX_K. The log is `server.log` in the folder.
    """
    data_dir = Path(folder).expanduser().resolve()
    data_dir.mkdir(parents=True, exist_ok=True)
    settings = {"admin_key": secrets.token_urlsafe(32), **settings, "data_dir": data_dir}
    server = ServerProcess(["serve", "--port", "0"], data_dir / "server.log", settings)
    client = server.connect(progress=progress)
    # Models share the connection, and so keep the server running when the client itself is dropped.
    client._connection.on_close = weakref.finalize(client._connection, server.stop)
    return client


class ServerProcess:
    """`embedloom serve` or `embedloom worker`, running as a child of this program."""

    def __init__(self, arguments: Sequence[str], log: Path, settings: Mapping[str, object]) -> None:
        """Returns once the command has printed its first line."""
        self._log, self._admin_key = log, str(settings.get("admin_key", ""))
        with log.open("a") as errors:
            self._log_start = errors.tell()
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "embedloom.cli.attached", *arguments],  # -P: not the user's own app.py
                env=_environment(settings),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                start_new_session=True,  # Ctrl-C, or a notebook's stop button, goes to the whole process group
            )
        try:
            assert self.process.stdout
            self.greeting = self.process.stdout.readline()
            if not self.greeting:
                raise self._failure()
        except BaseException:
            self.stop()
            raise

    def connect(self, **options: Any) -> Client:
        """A client of the server, once that is ready."""
        client = Client(re.findall(r"http://\S+", self.greeting)[0], self._admin_key, **options)
        try:
            if not client.is_ready():  # the port is open already, so this waits for the application
                raise self._failure()
        except BaseException:
            client.close()
            self.stop()
            raise
        return client

    def stop(self) -> None:
        with self.process:  # which closes its pipes, and waits for it
            self.process.terminate()
            try:
                self.process.wait(_STOP_SECONDS)
            finally:
                self.process.kill()

    def _failure(self) -> Unavailable:
        said = self._log.read_bytes()[self._log_start :].decode(errors="replace").strip()
        return Unavailable("did_not_start", f"Embedloom did not start.\n{said[-_LOG_SHOWN:]}")


def _environment(settings: Mapping[str, object]) -> dict[str, str]:
    settings = {**dict.fromkeys(_OF_ANOTHER_INSTALLATION, ""), **settings}
    environment = os.environ | {f"EMBEDLOOM_{name.upper()}": str(value) for name, value in settings.items()}
    # An IDE puts the user's project on PYTHONPATH, where its `app` or `core` would hide ours. So ours go first: they
    # are beside this package when it is installed, and one folder further up in a clone.
    if user_path := environment.get("PYTHONPATH"):
        ours = [str(folder) for folder in Path(__file__).parents[1:3] if (folder / "worker" / "__init__.py").is_file()]
        environment["PYTHONPATH"] = os.pathsep.join([*ours[:1], user_path])
    return environment
