"""The table of commands."""

from importlib import import_module

import click

import bytefold

#: Each command's module in `commands`, in the order of the help.
_COMMANDS = {
    "count": "count",
    "encode": "ids",
    "decode": "ids",
    "show": "ids",
    "explain": "explain",
    "cost": "budget",
    "forecast": "budget",
    "compare": "compare",
    "serve": "serve",
    "split": "count",
    "diff": "prompts",
    "check": "prompts",
    "info": "info",
    "vocab": "info",
    "convert": "convert",
    "train": "train",
    "sweep": "train",
    "extend": "extend",
    "prune": "refit",
    "transplant": "refit",
    "pack": "pack",
    "list": "names",
    "fetch": "names",
}


class _Commands(click.Group):
    """Imports only the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For an unknown name, click needs all the others to suggest one.
        for name in [cmd_name] if cmd_name in _COMMANDS else _COMMANDS:
            module = import_module(f"bytefold.cli.commands.{_COMMANDS[name]}")
            self.add_command(getattr(module, "list_names" if name == "list" else name), name)
        return self.commands.get(cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(bytefold.__version__, "-V", "--version", message="bytefold %(version)s")
def cli() -> None:
    """A language model's exact tokens, fast.

    \b
    Examples:
      bytefold count reports/
      bytefold show -t gpt-4 "De kat zat op de mat."

    \b
    Shell completion, for bash (or zsh, or fish):
      eval "$(_BYTEFOLD_COMPLETE=bash_source bytefold)"
    """
