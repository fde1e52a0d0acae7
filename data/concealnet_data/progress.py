"""The progress bar of every command."""

import threading

from tqdm import tqdm

__all__ = ["tqdm"]

# Its default lock is a named semaphore, for which Python starts another process, and warns after a kill.
tqdm.set_lock(threading.RLock())
