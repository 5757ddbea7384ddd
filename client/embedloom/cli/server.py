"""The processes behind `serve` and `worker`."""

import gc
import os
import signal
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import parent_process
from multiprocessing.process import BaseProcess
from tempfile import mkdtemp

from pydantic import ValidationError
from starlette.types import ASGIApp

from app.middleware.loopback import is_loopback
from core.errors import Invalid, Unavailable
from store import logs
from store.migrate import migrate
from store.settings import Settings
from store.store import Store
from worker.loop import work

_MEMORY = "/dev/shm"


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problems = [f"EMBEDLOOM_{str(found['loc'][0]).upper()}: {found['msg']}" for found in error.errors()]
        raise Invalid("invalid_setting", "; ".join(problems)) from None


def open_store(settings: Settings) -> Store:
    logs.configure()
    try:
        store = Store(settings)
    except OSError as error:
        raise Unavailable("unusable_folder", f"{error}. Choose another folder with --data-dir.") from None
    migrate(store.database)
    return store


def run_worker() -> None:
    store = open_store(read_settings())
    with _working(store), suppress(KeyboardInterrupt):
        _interrupt_on_signals()
        print("The worker is waiting for jobs.", flush=True)
        threading.Event().wait()


def _interrupt_on_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)


@contextmanager
def _working(store: Store) -> Iterator[None]:
    """The worker's loop only watches its child, so a thread is enough for it."""
    stop = threading.Event()
    thread = threading.Thread(target=work, args=(store, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(5)  # past that the database is out of reach, and the lease will run out by itself


def serve(host: str, port: int, processes: int, *, with_worker: bool, demo: bool) -> None:
    settings = read_settings()
    if settings.admin_key is None and not is_loopback(host):
        message = f"Listening on {host} would let others in. Set EMBEDLOOM_ADMIN_KEY to a long random secret first."
        raise Invalid("key_needed", message)
    with ExitStack() as running, suppress(KeyboardInterrupt):
        _interrupt_on_signals()
        listener = running.enter_context(_listen(host, port))
        store = open_store(settings)
        if with_worker:
            running.enter_context(_working(store))
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = running.enter_context(_metrics_folder())
        os.environ["PYTHONSAFEPATH"] = "1"  # as -P, for the API processes
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        print(f"Embedloom is at {url} (reference: {url}/docs). Its data is in {store.whereabouts}.", flush=True)
        if demo:
            from embedloom.cli.demo import run_demo

            threading.Thread(target=run_demo, args=(settings, url), daemon=True).start()
        _run_api(listener, processes)


@contextmanager
def _metrics_folder() -> Iterator[str]:
    """Metrics are written through a mapping, which on a full disk would kill the process, so they go in memory."""
    folder = mkdtemp(prefix="embedloom-metrics-", dir=_MEMORY if os.access(_MEMORY, os.W_OK) else None)
    # The pipe closes however this process ends, so the folder is removed after a SIGKILL too.
    remover = ["/bin/sh", "-c", 'trap "" TERM; read -r _; rm -rf "$0"', folder]
    with subprocess.Popen(remover, stdin=subprocess.PIPE, start_new_session=True):
        yield folder


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise Unavailable(
            "cannot_listen", f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port."
        ) from None


def _run_api(listener: socket.socket, processes: int) -> None:
    import uvicorn
    from uvicorn.supervisors import Multiprocess

    config = uvicorn.Config(
        f"{__name__}:{api.__name__}",
        factory=True,
        workers=processes,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        http="app.middleware.protocol:BoundedHttp",
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=3,
        timeout_worker_healthcheck=60,
    )
    if processes == 1:
        uvicorn.Server(config).run([listener])
    else:
        Multiprocess(config, sockets=[listener]).run()


def api() -> ASGIApp:
    """The application of one API process, which stops if the `serve` that spawned it is killed."""
    gc.disable()  # what is made here lasts for good: collecting would only slow the start, and later on the queries
    from app.main import create_app

    application = create_app()
    gc.freeze()
    gc.enable()

    def follow(parent: BaseProcess) -> None:
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    if parent := parent_process():
        threading.Thread(target=follow, args=(parent,), daemon=True).start()
    return application
