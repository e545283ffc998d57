"""Waits that always end."""

import time

# Generous, because it only ends a hang: no test measures speed.
TIMEOUT_SECONDS = 30
POLL_SECONDS = 0.005


def wait_until(condition, what, timeout=TIMEOUT_SECONDS):
    """Returns condition()'s first true result. For things that no pipe can announce."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(POLL_SECONDS)
    return result
