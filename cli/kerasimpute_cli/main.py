"""The `kerasimpute` command. A command's file imports the library only once it runs."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import click

from kerasimpute_cli.console import hiding_passwords, plain_errors
from kerasimpute_cli.process import tuned

COMMANDS = ("demo", "app", "impute", "totals", "train", "export", "describe", "evaluate")


class Commands(click.Group):
    """Each command is the function of its name, in the file of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"kerasimpute_cli.{cmd_name}"), cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = tuple(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with hiding_passwords(ctx.meta["arguments"]), plain_errors():
            return super().invoke(ctx)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kerasimpute")
def main() -> None:
    """Fill the gaps in a time series file, and get the same file back.

    Start with `kerasimpute demo`, or `kerasimpute impute DATA -o OUT`.
    """
    click.get_current_context().with_resource(tuned())
