"""The table of commands."""

from importlib import import_module

import click

import bytefold

#: Each command's module and function, in the order of the help.
_COMMANDS = {
    "count": "count:count",
    "encode": "ids:encode",
    "decode": "ids:decode",
    "show": "show:show",
    "explain": "explain:explain",
    "cost": "cost:cost",
    "forecast": "forecast:forecast",
    "compare": "compare:compare",
    "serve": "serve:serve",
    "split": "split:split",
    "diff": "diff:diff",
    "check": "check:check",
    "info": "info:info",
    "vocab": "info:vocab",
    "convert": "convert:convert",
    "train": "train:train",
    "sweep": "sweep:sweep",
    "extend": "extend:extend",
    "pack": "pack:pack",
    "list": "names:list_names",
    "fetch": "names:fetch",
}


class _Commands(click.Group):
    """Imports only the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For an unknown name, click needs all the others to suggest one.
        for name in [cmd_name] if cmd_name in _COMMANDS else _COMMANDS:
            module, function = _COMMANDS[name].split(":")
            self.add_command(getattr(import_module(f"bytefold.cli.{module}"), function), name)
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
