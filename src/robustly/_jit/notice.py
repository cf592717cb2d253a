"""Tells someone who is waiting for the compiler, once, what is happening."""

import sys
from time import monotonic

PATIENCE = 2.0  # Seconds of compiling,
_PAUSE = 1.0  # with no gap as long as this.
_MESSAGE = (
    "robustly is compiling kernels for this call, and keeps them for next time. "
    "`robustly warmup` compiles them all ahead.\n"
)


def is_watched() -> bool:
    """Whether stderr is a terminal or a notebook's cell."""
    stream = sys.stderr
    if stream is None or stream.closed:
        return False
    return type(stream).__module__.startswith("ipykernel") or stream.isatty()


class Wait:
    def __init__(self) -> None:
        self.began = self.last = -_PAUSE
        self.told = False

    def step_begins(self) -> None:
        if monotonic() - self.last > _PAUSE:
            self.began = self.last = monotonic()

    def goes_on(self) -> None:
        self.last = monotonic()
        if not self.told and self.last - self.began > PATIENCE and is_watched():
            self.told = True
            print(_MESSAGE, end="", file=sys.stderr, flush=True)


wait = Wait()
