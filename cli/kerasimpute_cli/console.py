"""What the commands show on stderr: messages, progress and errors."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from kerasimpute.core.urls import without_password
from kerasimpute.errors import CheckError, KerasImputeError, Message, UsageError
from kerasimpute_cli.spelling import worded

TRACEBACK_VARIABLE = "KERASIMPUTE_TRACEBACK"
BAR_STEPS = 1000
FAILED_CHECK = 3  # the exit status; click takes 1 and 2


def say(*lines: str | Message) -> None:
    for line in lines:
        click.echo(worded(line), err=True)


@contextmanager
def step(label: str) -> Iterator[Callable[[float], None]]:
    """On a terminal, name a long step; with a bar, once it reports the share that is done."""
    shown = f"{label}..." if sys.stderr.isatty() else ""
    wipe, bar = shown and f"\r{' ' * len(shown)}\r", None
    click.echo(shown, err=True, nl=False)
    with ExitStack() as stack:
        stack.callback(click.echo, wipe, err=True, nl=False)

        def show(share: float) -> None:
            nonlocal bar
            # Work that is over at its first report needs no bar.
            if bar is None and share < 1 and shown:
                bar = click.progressbar(length=BAR_STEPS, label=label, file=sys.stderr)
                stack.enter_context(bar)
            if bar is not None:
                bar.update(max(round(share * BAR_STEPS) - bar.pos, 0))

        yield show
        show(1.0)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn any failure into one message, and unwind on SIGTERM so that temporary files go."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        say("Interrupted.")
        raise click.exceptions.Exit(128 + signal.SIGINT) from None
    except CheckError as error:
        say(Message("Failed: ", error.message))
        raise click.exceptions.Exit(FAILED_CHECK) from None
    except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
        raise
    except Exception as error:
        if os.environ.get(TRACEBACK_VARIABLE):
            raise
        kind = click.UsageError if isinstance(error, UsageError) else click.ClickException
        raise kind(_explain(error)) from error
    finally:
        signal.signal(signal.SIGTERM, earlier)


@contextmanager
def hiding_passwords(arguments: Sequence[str]) -> Iterator[None]:
    """Errors quote what was typed, and a URL may be mistyped or in the wrong place."""
    try:
        yield
    except click.ClickException as error:
        message = error.message
        for argument in arguments:
            typed = argument.partition("=")[2] if argument.startswith("--") else argument
            if (safe := without_password(typed)) != typed.rstrip("?&;"):
                for shown in (typed, repr(typed)[1:-1], str(Path(typed))):
                    message = message.replace(shown, safe)
        error.message = message  # type: ignore[misc]
        raise


def _explain(error: Exception) -> str:
    if isinstance(error, KerasImputeError):
        return worded(error.message)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory; close other programs, or choose fewer columns with --columns"
    return (
        f"{type(error).__name__}: {error}\nThis is a fault in kerasimpute. To report it, run "
        f"again with {TRACEBACK_VARIABLE}=1 and send what that prints."
    )
