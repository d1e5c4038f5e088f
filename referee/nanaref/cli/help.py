"""The layout of a command's `--help`. Typer's own headings need rich, which loads slowly."""

from typing import Any

from typer.core import TyperArgument, TyperCommand

USUAL, RULES, MACHINE = "Options", "The contest's rules", "This machine"


class CommandWithHeadings(TyperCommand):
    """Lists each option under the heading that is given as its `rich_help_panel`."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*map(_name_of, self._arguments()), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = [(_name_of(each), each.help) for each in self._arguments() if each.help]
        sections = {"Arguments": arguments, USUAL: [], RULES: [], MACHINE: []}
        for option in self.get_params(ctx):
            if not isinstance(option, TyperArgument) and (row := option.get_help_record(ctx)):
                sections[getattr(option, "rich_help_panel", None) or USUAL].append(row)
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows, col_max=20)

    def _arguments(self) -> list[TyperArgument]:
        return [each for each in self.params if isinstance(each, TyperArgument) and not each.hidden]


def _name_of(argument: TyperArgument) -> str:
    return argument.metavar or str(argument.name).upper()
