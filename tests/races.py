"""Threads with connections of their own stand for servers and workers on different hosts."""

import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import IntegrityError, connection

from core.errors import Conflict


def at_once(*functions):
    """Each one's answer, or its conflict."""
    barrier = threading.Barrier(len(functions))

    def run(function):
        try:
            connection.ensure_connection()
            barrier.wait()
            return function()
        except (Conflict, IntegrityError) as conflict:
            return conflict
        finally:
            connection.close()

    with ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(run, functions))
