"""The examiner's tutorial can be followed, and what it says of the results is true."""

import json
import re
import runpy

import pytest

from tests.conftest import ROOT


@pytest.mark.slow
def test_the_tutorial_ends_in_a_signable_report_that_verifies(tmp_path):
    tool = runpy.run_path(ROOT / "docs" / "make_tutorial.py")
    page = tool["follow"](tmp_path)
    outputs = [body for kind, body in tool["BLOCK"].findall(page) if kind == "text"]
    assert re.match(r"Preliminary likelihood ratio .* \(log10 LR \+", outputs[0])
    assert outputs[-1].startswith("Verified")
    comparisons = json.loads((tmp_path / "case" / "report.json").read_text())["result"]["comparisons"]
    first, second, third = (each["log10_lr"] for each in comparisons)
    assert second < 0 < first and second < third
    report = (tmp_path / "case" / "report.html").read_text()
    assert "This is a draft" not in report and "Nobody has confirmed" not in report
    assert [name for name in re.findall(r"\]\(([^)#]+)", page) if not (ROOT / "docs" / name).exists()] == []
