"""Write docs/api.md from the docstrings."""

import inspect
import re
import textwrap
from pathlib import Path

import lava_fvc
from lava_fvc.evidence import bounds, metrics
from lava_fvc.workbench import workbench

HEAD = """# API reference

`docs/make_api.py` makes this page from the docstrings, and the tests run each example.
They take the names of `lava_fvc` as imported, `population/` as `examples/make_population.py` makes it, and
`exhibits/` as holding the three FLAC examples.
"""


def entry(name, item):
    parameters = []
    if not (inspect.isclass(item) and issubclass(item, Exception)):
        parameters = [each.replace(annotation=each.empty) for each in inspect.signature(item).parameters.values()]
    call = textwrap.fill(f"{name}{inspect.Signature(parameters)}", 116, subsequent_indent="    ")
    text = re.sub(r"^(Args|Attributes|Example):\n", r"\1:\n\n", inspect.getdoc(item), flags=re.MULTILINE)
    return f"## {name}\n\n" + (f"```\n{call}\n```\n\n" if parameters else "") + text.replace("``", "`") + "\n"


def page():
    public = {name: getattr(lava_fvc, name) for name in sorted(lava_fvc.__all__, key=str.lower)}
    measures = (metrics.eer, metrics.auc, metrics.cllr, metrics.cllr_min, metrics.ece, bounds.elub)
    public |= {f"{each.__module__.removeprefix('lava_fvc.')}.{each.__name__}": each for each in measures}
    return "\n".join([HEAD, *(entry(name, item) for name, item in (public | {"workbench": workbench}).items())])


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page())
