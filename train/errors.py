"""How a run can end early."""

from pathlib import Path


class RunFailed(RuntimeError):
    """Training cannot go on. The last good checkpoint is kept."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the work. `folder` is the run that was saved, if any."""

    def __init__(self, signal: int, folder: Path | None = None) -> None:
        super().__init__(signal, folder)
        self.signal, self.folder = signal, folder
