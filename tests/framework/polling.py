"""Polls a predicate until it becomes true, or checks that it remains true."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_until(description: str, predicate: Callable[[], T], timeout: float = 30, interval: float = 0.05) -> T:
    """Returns the first truthy result of `predicate`. Raises AssertionError after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (result := predicate()):
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out after {timeout:g}s waiting for {description}")
        time.sleep(interval)
    return result


def assert_remains_true(description: str, predicate: Callable[[], object], duration: float = 5) -> None:
    """Raises AssertionError if `predicate` returns a falsy value within `duration` seconds."""
    deadline = time.monotonic() + duration
    while time.monotonic() < deadline:
        assert predicate(), f"expected to remain true for {duration:g}s: {description}"
        time.sleep(0.1)
