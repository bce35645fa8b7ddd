from enum import StrEnum
from pathlib import Path
from typing import Annotated

import pytest
from click.testing import CliRunner

from lava_fvc.cli.signatures import Argument, Option, command


class Side(StrEnum):
    left = "left"
    right = "right"


def run(*arguments, raises=None):
    received = {}

    def job(
        sources: Annotated[list[Path], Argument(help="Some files.")],
        last: Annotated[Path, Argument(help="One more.")],
        output: Annotated[Path | None, Option("--output", "-o", help="A file.")] = None,
        known_times: Annotated[list[str] | None, Option(help="Any number.")] = None,
        strength: Annotated[float, Option(min=0, max=1, help="A share.")] = 1.0,
        count: Annotated[int | None, Option(min=1, help="A count.")] = None,
        side: Annotated[Side, Option(help="A choice.")] = Side.left,
        browser: Annotated[bool, Option(help="On unless turned off.")] = True,
        as_json: Annotated[bool, Option("--json", help="Off unless turned on.")] = False,
    ):
        if raises:
            raise raises
        received.update({name: value for name, value in locals().items() if name not in ("raises", "received")})

    return CliRunner().invoke(command(job), arguments), received


def test_what_is_not_given_has_its_default():
    defaults = {"output": None, "known_times": None, "strength": 1.0, "count": None, "side": Side.left}
    assert run("a", "b")[1] == {"sources": [Path("a")], "last": Path("b"), "browser": True, "as_json": False} | defaults


def test_each_kind_of_value_arrives_in_its_type():
    typed = "a --known-times - b --known-times 1-2 c -o d --strength 0.25 --count=3 --side RIGHT --no-browser --json"
    assert run(*typed.split())[1] == {
        "sources": [Path("a"), Path("b")],
        "last": Path("c"),
        "output": Path("d"),
        "known_times": ["-", "1-2"],
        "strength": 0.25,
        "count": 3,
        "side": Side.right,
        "browser": False,
        "as_json": True,
    }


@pytest.mark.parametrize("typed", ["a", "a b --strength 1.5", "a b --count 0", "a b --count 1.5", "a b --side up"])
def test_a_wrong_value_is_a_usage_error(typed):
    result, received = run(*typed.split())
    assert (result.exit_code, received) == (2, {})


def test_an_interrupt_ends_with_the_status_that_shells_expect():
    assert run("a", "b", raises=KeyboardInterrupt)[0].exit_code == 130
