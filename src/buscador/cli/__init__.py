"""The command line. A command's module loads only when it runs, and imports the engine inside its function."""

from importlib import import_module
from typing import Any

import click

from buscador.errors import BuscadorError, InputError

# Each module is named after its command and defines `command`.
COMMANDS = [
    "index",
    "query",
    "run",
    "eval",
    "trec-eval",
    "experiment",
    "tune",
    "judge",
    "classify",
    "context",
    "serve",
    "mcp",
    "info",
    "analyze",
    "check",
    "delete",
]


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return import_module(f"buscador.cli.{cmd_name.replace('-', '_')}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (BuscadorError, OSError) as error:
            mistakes = (InputError, FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError)
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, mistakes) else 1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="buscador")
def main() -> None:
    """Index documents, search them, and measure the results."""
