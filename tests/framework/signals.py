"""Turns termination signals into SystemExit, so that context managers stop the servers that they started."""

import signal
import sys
from collections.abc import Callable

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def set_stop_signal_handler(handler: Callable[[int, object], None] | signal.Handlers) -> None:
    for signal_number in STOP_SIGNALS:
        signal.signal(signal_number, handler)


def exit_on_signal(signal_number: int, _: object) -> None:
    set_stop_signal_handler(signal.SIG_IGN)  # a second Ctrl-C must not interrupt the cleanup
    sys.exit(128 + signal_number)
