"""Progress on standard error: a bar on a terminal, and a line for each stage in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm


@contextmanager
def stage(title: str, shown: bool, steps: int | None = None) -> Iterator[Callable[[], object]]:
    """Gives the function to call after each of the steps."""
    has_bar = shown and bool(steps) and sys.stderr.isatty()
    if shown and not has_bar:
        print(f"trihex: {title}", file=sys.stderr, flush=True)
    with tqdm(desc=f"trihex: {title}", total=steps, disable=not has_bar) as bar:
        yield bar.update
