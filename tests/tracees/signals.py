"""Says which signals reach it, and ends with 3 when its input closes."""

import os
import signal
import sys
import threading

from support import say, wait_for_test

for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"):
    signal.signal(getattr(signal, name), lambda *_: None)

# The interpreter's own handler writes each signal's number here, and a thread passes it on.
numbers, wakeup = os.pipe()
os.set_blocking(wakeup, False)
signal.set_wakeup_fd(wakeup)


def report():
    while True:
        say(signal=os.read(numbers, 1)[0])


threading.Thread(target=report, daemon=True).start()
say(pid=os.getpid())
wait_for_test()
sys.exit(3)
