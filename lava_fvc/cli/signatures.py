"""Click commands from annotated functions. Typer does this too, but loads Pydantic at every start."""

import inspect
from collections import Counter
from collections.abc import Callable
from enum import Enum
from pathlib import Path
from types import NoneType
from typing import Any, Union, get_args, get_origin

import click

from lava_fvc.errors import InputError

_RANGES = {int: click.IntRange, float: click.FloatRange}
_INTERRUPTED = 130  # The status that shells expect.


class Argument:
    """Marks a positional parameter, in its ``Annotated`` type."""

    def __init__(self, *, help: str) -> None:
        self.help = help


class Option:
    """Marks an option. Without ``names`` it is called after its parameter, and a flag then has a ``--no-`` form too."""

    def __init__(self, *names: str, help: str, min: int | None = None, max: int | None = None) -> None:
        self.names = names
        self.help = help
        self.min = min
        self.max = max


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuse an option that is given twice, since the last would silently win."""
        given = Counter(self.make_parser(ctx).parse_args(list(args))[2])
        for option, count in given.items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise InputError(
                    f"{max(option.opts, key=len)} is given {count} times. Give it once; ranges go in one list."
                )
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)


def command(function: Callable[..., None]) -> click.Command:
    """Make the command that calls ``function``."""
    parameters = [_parameter(each) for each in inspect.signature(function).parameters.values()]
    return _Command(function.__name__, callback=function, params=parameters, help=function.__doc__)


def _parameter(parameter: inspect.Parameter) -> click.Parameter:
    kind, mark = get_args(parameter.annotation)
    if get_origin(kind) is Union:
        (kind,) = set(get_args(kind)) - {NoneType}
    is_list = get_origin(kind) is list
    settings: dict[str, Any] = {"help": mark.help, "required": parameter.default is parameter.empty}
    if parameter.default not in (parameter.empty, None):
        settings["default"] = parameter.default
    if is_list:
        (kind,) = get_args(kind)
        settings["callback"] = lambda _, __, values: list(values) or None
    if isinstance(mark, Argument):
        return click.Argument([parameter.name], type=_type(kind), nargs=-1 if is_list else 1, **settings)
    name = parameter.name.replace("_", "-")
    if kind is bool:
        names = mark.names or [f"--{name}/--no-{name}"]
        return click.Option([parameter.name, *names], is_flag=True, show_default=parameter.default, **settings)
    option_type = _type(kind) if mark.min is None else _RANGES[kind](mark.min, mark.max)
    names = mark.names or [f"--{name}"]
    shown = parameter.default != ""
    return click.Option([parameter.name, *names], type=option_type, multiple=is_list, show_default=shown, **settings)


def _type(kind: type) -> Any:
    if issubclass(kind, Enum):
        return click.Choice(kind, case_sensitive=False)
    # The jobs say why a file cannot be read.
    return click.Path(path_type=Path, readable=False) if kind is Path else kind
