"""Starts a further worker. Its imports take seconds, so its ties to the first worker come before them."""

import os
import signal
import socket
import sys
import threading


def _exit_with_first_worker() -> None:
    """At once, or a restarted server would find its address and its store still in use."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    # A terminal and systemd signal every process of a service, but the first worker leads a drain or a reload.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_first_worker, daemon=True).start()
    import uvloop

    from trishield.transport.workers.process import WorkerProcess

    channel, *http_sockets = map(int, sys.argv[1:])
    uvloop.run(WorkerProcess(http_sockets).run(socket.socket(fileno=channel)))


if __name__ == "__main__":
    main()
