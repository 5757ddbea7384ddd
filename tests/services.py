"""Real PostgreSQL, PgBouncer and S3 servers, from the PATH, on loopback."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
from obstore.exceptions import BaseError
from obstore.store import S3Store

S3_KEYS = {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": "only-for-tests", "AWS_REGION": "us-east-1"}


def eventually(condition, seconds=120):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def free_ports(count):
    with ExitStack() as bound:
        return [bound.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Server:
    """Can be stopped and started again, on the same ports and with the same data."""

    stop_signal = signal.SIGKILL
    user = None

    def __init__(self, folder):
        self.folder, self.process = folder, None

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, cwd=self.folder, user=self.user, env=os.environ | S3_KEYS
            )
        eventually(lambda: self.process.poll() is not None or self.answers())
        assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    @contextmanager
    def outage(self):
        self.stop()
        try:
            yield
        finally:
            self.start()


class Postgres(Server):
    stop_signal = signal.SIGINT
    user = "nobody" if os.getuid() == 0 else None  # it refuses to run as root

    def __init__(self, folder):
        super().__init__(folder)
        if self.user:
            shutil.chown(folder, self.user)
        initdb = ["initdb", "--no-sync", "--auth=trust", "--username=tests", "--encoding=UTF8", "--no-locale", "data"]
        subprocess.run(initdb, cwd=folder, user=self.user, check=True, capture_output=True)
        (port,) = free_ports(1)
        self.url = f"postgresql://tests@127.0.0.1:{port}"
        self.command = ["postgres", "-F", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]

    def answers(self):
        try:
            psycopg.connect(f"{self.url}/postgres").close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self, options="", **defaults):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
            for setting, value in defaults.items():
                connection.execute(f"ALTER DATABASE {name} SET {setting} = '{value}'")
        return f"{self.url}/{name}"


class PgBouncer(Server):
    """In transaction mode, with fewer sessions than its clients have connections."""

    user = Postgres.user
    answers = Postgres.answers

    def __init__(self, folder, postgres):
        super().__init__(folder)
        if self.user:
            shutil.chown(folder, self.user)
        (port,) = free_ports(1)
        self.url = f"postgresql://tests@127.0.0.1:{port}"
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={urlsplit(postgres.url).port} user=tests\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n"
        )
        self.command = ["pgbouncer", "pgbouncer.ini"]


class S3(Server):
    def __init__(self, folder):
        super().__init__(folder)
        names = [f"{part}.port{grpc}" for part in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.environment = S3_KEYS | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}"}
        self.command = [
            *(
                "weed",
                "server",
                "-s3",
                f"-dir={folder}",
                "-ip=127.0.0.1",
                "-ip.bind=127.0.0.1",
                "-s3.ip.bind=127.0.0.1",
            ),
            *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=100", "-s3.port.iceberg=0"),
            *(f"-{part}.localSocket={folder}/{part}.socket" for part in ("filer", "s3")),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]

    def answers(self):
        """SeaweedFS makes a bucket when an administrator first writes to it."""
        bucket = S3Store(
            "tests",
            config={name.lower(): value for name, value in self.environment.items()},
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )
        try:
            bucket.put("probe", bytes(1 << 16))
            bucket.get("probe").bytes()
        except (BaseError, OSError):
            return False
        return True

    def new_url(self):
        return f"s3://tests/{secrets.token_hex(4)}"


@contextmanager
def running(kind, *arguments):
    with tempfile.TemporaryDirectory(prefix="embedloom-") as folder:
        server = kind(Path(folder), *arguments)
        try:
            server.start()
            yield server
        finally:
            server.stop()
