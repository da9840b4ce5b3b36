"""`kerasimpute app`."""

from __future__ import annotations

import signal
import threading
import webbrowser
from contextlib import suppress

import click

from kerasimpute_cli.console import say


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port to listen on. By default, any that is free.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def app(port: int, no_browser: bool) -> None:
    """Fill a file in the browser, see it, and correct it.

    The page is served from this machine, to this machine alone. It takes uploads of up to 500 MB,
    and removes them when it is stopped with Ctrl+C.
    """
    from kerasimpute.app.server import listening

    with listening(port) as server, suppress(KeyboardInterrupt):
        if hasattr(signal, "SIGHUP"):  # closing the terminal must remove the files too
            signal.signal(signal.SIGHUP, lambda *_: server.stop())
        click.echo(server.address)
        say("Open that address in a browser. Download your work before you stop with Ctrl+C.")
        if not no_browser:  # a browser in the terminal would not return until it is closed
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.run()
