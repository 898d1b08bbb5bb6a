"""Flags that several commands share, and flags made from the dataclasses of options."""

import dataclasses
import functools
import typing
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import click

from mlf.cli import terminal
from mlf.cli.help import DEFAULT_HEADING, Flag
from mlf.options import by_heading

if TYPE_CHECKING:
    from mlf.parallel import Executor, Progress

Command = TypeVar("Command", bound=Callable[..., Any])

FORMATS = ("table", "json", "csv", "markdown", "latex")
_PROGRESS = "mlf.progress"


class Share(click.types.FloatParamType):
    name = "share"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        share = super().convert(value, param, ctx)
        if not 0 < share < 1:
            self.fail(f"give a fraction between 0 and 1, such as 0.9, not {value}", param, ctx)
        return share


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda f, d: d(f), reversed(decorators), command)


def under(heading: str) -> Callable[..., Callable[[Any], Any]]:
    """Return a `click.option` whose flags `--help-all` lists under this heading."""
    return functools.partial(click.option, cls=Flag, heading=heading)


def _configure(context: click.Context, parameter: click.Parameter, quiet: bool) -> None:
    if not context.resilient_parsing:
        context.meta[_PROGRESS] = terminal.configure(quiet)


# Every command takes this one: it also sets logging up.
quiet_flag = click.option(
    "--quiet",
    "-q",
    is_flag=True,
    expose_value=False,
    is_eager=True,
    callback=_configure,
    help="Print only results, warnings and errors.",
)
force_flag = click.option(
    "--force",
    is_flag=True,
    help="Overwrite the output file even if it was edited or was not written by mlf.",
)
format_flag = click.option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    default="table",
    help="How to print the results.  [default: table]",
)
config_flags = together(
    click.option(
        "--config",
        metavar="NAME",
        help="Read options from this YAML file, or from the installed config of this name.",
    ),
    click.option(
        "--set",
        "assignments",
        multiple=True,
        metavar="KEY=VALUE",
        help="Set a config key. Set an option of the method as options.NAME=VALUE. Repeatable.",
    ),
)
_work_flag = under("Cores and cache")
jobs_flag = _work_flag(
    "--jobs",
    "-j",
    type=click.IntRange(1),
    metavar="N",
    help="The number of CPU cores to use.  [default: all available]",
)
scheduler_flag = _work_flag(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler address."
)
work_flags = together(
    jobs_flag,
    _work_flag(
        "--no-cache", is_flag=True, help="Do not read or write the cache of intermediate results."
    ),
    scheduler_flag,
)


def progress() -> "Progress | None":
    return click.get_current_context().meta.get(_PROGRESS)


def executor_from(jobs: int | None, no_cache: bool, scheduler: str | None) -> "Executor":
    """Make the executor that `work_flags` describe."""
    from mlf.parallel import Cache, Executor

    return Executor(
        jobs=jobs, cache=None if no_cache else Cache(), scheduler=scheduler, progress=progress()
    )


def option_flags(
    options: Any, *, only: Collection[str] = (), without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Add a flag for each field of a dataclass. Pass the command's keywords to `given`."""
    annotations = typing.get_type_hints(options, include_extras=True)
    flags = [
        _flag(field, annotations[field.name], heading)
        for heading, fields in by_heading(options).items()
        for field in fields
        if field.name not in without and (not only or field.name in only)
    ]
    return together(*flags)


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the flags that the user gave, so that the rest do not override a config."""
    return {name: value for name, value in flags.items() if value is not None and value != ()}


def _flag(field: dataclasses.Field[Any], annotation: Any, heading: str) -> Callable[[Any], Any]:
    flag = under(heading or DEFAULT_HEADING)
    name = field.metadata.get("flag", "--" + field.name.replace("_", "-"))
    help = field.metadata["help"]
    if annotation in (bool, bool | None):
        return flag(f"{name}/--no-{name[2:]}", default=None, help=help)
    if field.default not in (None, ()):
        shown = ", ".join(field.default) if isinstance(field.default, tuple) else field.default
        help += f"  [default: {shown}]"
    return flag(
        name,
        field.name,
        type=_click_type(annotation, field.metadata.get("path", False)),
        multiple=typing.get_origin(annotation) is tuple,
        metavar=field.metadata.get("metavar"),
        help=help,
    )


def _click_type(annotation: Any, is_path: bool) -> Any:
    parts = list(_parts(annotation))
    for part in parts:
        if typing.get_origin(part) is Literal:
            return click.Choice(typing.get_args(part), case_sensitive=False)
    for number, bounded in ((int, click.IntRange), (float, click.FloatRange)):
        if number in parts:
            bounds = {
                key: getattr(p, key)
                for p in parts
                for key in ("ge", "gt", "le", "lt")
                if hasattr(p, key)
            }
            low, high = bounds.get("ge", bounds.get("gt")), bounds.get("le", bounds.get("lt"))
            return bounded(low, high, "gt" in bounds, "lt" in bounds) if bounds else number
    return click.Path(readable=False) if is_path else str


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in typing.get_args(annotation):
        yield from _parts(argument)
