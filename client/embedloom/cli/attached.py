"""The `embedloom` command for a program that runs it as a child: it stops when that program ends, even by a kill."""

import os
import signal
import threading

from embedloom.cli.main import main


def _stop_when_closed(pipe: int) -> None:
    os.read(pipe, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    # Standard input is a pipe that only the parent holds open, and never writes to.
    threading.Thread(target=_stop_when_closed, args=(0,), daemon=True).start()
    main()
