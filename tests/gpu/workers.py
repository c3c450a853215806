"""Workers that outlive a test, since starting one takes longer than most jobs do."""

import os
from pathlib import Path


class KeptWorker:
    """Stands for a `Worker`, and gives each job to one that was started in the same environment.

    A worker reads variables such as ROCM_PATH as it starts, so a test that sets one gets another.
    """

    def __init__(self, running):
        self._running = running
        self.on_progress = None

    def __getattr__(self, name):
        variables = os.environ | {"PYTEST_CURRENT_TEST": ""}
        worker = self._running[Path.cwd(), frozenset(variables.items())]
        worker.on_progress = self.on_progress
        return getattr(worker, name)
