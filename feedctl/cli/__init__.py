"""The `feedctl` command. Only the file that holds the chosen command is imported."""

import atexit
import gc
import keyword
import sys
from importlib import import_module
from typing import Annotated

import typer

from feedctl.errors import FeedctlError

# File -> commands. Each file has a function (or a Typer, for a group) named after the command.
FILES = {
    "demo": ["demo"],
    "init": ["init"],
    "check": ["check"],
    "calibrate": ["calibrate", "prime"],
    "run": ["run", "halt"],
    "operate": ["status", "feed", "stop", "pause", "resume", "acknowledge"],
    "settings": ["set"],
    "stock": ["stock", "batches"],
    "plan": ["plan"],
    "records": ["refill", "hand-feed", "saw", "records", "undo"],
    "treatments": ["fast", "treat", "course", "treatments", "end"],
    "feeds": ["feeds"],
    "trace": ["trace"],
    "importing": ["import"],
    "history": ["history"],
    "backup": ["backup", "restore"],
    "report": ["report"],
    "books": ["csv", "summary"],
    "remote": ["fleet", "test-alarm"],
    "replay": ["replay"],
    "evaluate": ["evaluate"],
    "growth": ["growth"],
    "models": ["models"],
    "bench": ["bench"],
    "dataset": ["dataset"],
    "teach": ["teach"],
    "train": ["train", "export"],
    "classify": ["classify", "explain"],
}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"feedctl {version('feedctl')}")
        raise typer.Exit


def _feedctl(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Feeds farmed fish to their appetite."""


def build_app(chosen: str) -> typer.Typer:
    """The command line, with just the `chosen` command if there is one of that name, else with all."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_feedctl)
    commands = {name: file for file, names in FILES.items() for name in names}
    for name in [chosen] if chosen in commands else commands:
        module = import_module(f"feedctl.cli.{commands[name]}")
        command = getattr(module, name.replace("-", "_") + "_" * (keyword.iskeyword(name) or name == "set"))
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            parsing = {"ignore_unknown_options": name == "set"}  # so that a value may be negative
            app.command(name, short_help=command.__doc__.splitlines()[0], context_settings=parsing)(command)
    return app


def main() -> None:
    atexit.register(gc.freeze)  # spares every command a last collection over all that it imported
    try:
        arguments = sys.argv[1:] or ["--help"]
        sys.exit(build_app(arguments[0])(arguments, prog_name="feedctl", standalone_mode=False))
    except typer.TyperException as error:
        print(f"feedctl: {error.format_message()} (see --help)", file=sys.stderr)
        sys.exit(2)
    except FeedctlError as error:
        sys.exit(f"feedctl: {error}")
    except OSError as error:
        sys.exit(f"feedctl: {error.filename}: {error.strerror}" if error.filename else f"feedctl: {error}")
