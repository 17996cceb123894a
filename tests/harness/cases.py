"""The labelled programs under tests/cases, and how a report is held to them."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from harness.command import ROOT, whygrad

CASES = ROOT / "tests" / "cases"
MODEL = "model.py"
LABEL = re.compile(r"[ \t]*# (?P<kind>expect|accept|raises): (?P<name>[\w-]+)")


@dataclass
class Case:
    name: str
    source: str = ""
    queries: list | None = None  # what each query gave in TensorFlow
    values_only: bool = False  # its findings are not judged

    def labels(self, kind):
        """Pairs of a label's name and its line."""
        return {
            (label["name"], number)
            for number, line in enumerate(self.source.split("\n"), start=1)
            for label in LABEL.finditer(line)
            if label["kind"] == kind
        }

    def program(self):
        return LABEL.sub("", self.source)


@dataclass
class Result:
    status: int
    stderr: str
    report: dict = field(repr=False)

    def alarms(self):
        """The rule and line of each warning and error. Outside the model the line is 0."""
        return {
            (finding["rule"], place["line"] if Path(place["file"]).name == MODEL else 0)
            for finding in self.report["findings"]
            for place in [finding["location"]]
            if finding["severity"] != "note"
        }


def load(folder):
    """The programs of tests/cases/FOLDER, joined by name with the rows of its .jsonl files."""
    programs = {path.stem: path.read_text("utf-8") for path in sorted((CASES / folder).glob("*.py"))}
    cases = []
    for path in sorted((CASES / folder).glob("*.jsonl")):
        for line in path.read_text("utf-8").splitlines():
            row = json.loads(line)
            source = row.get("source") or programs.pop(row["name"])
            cases.append(Case(row["name"], source, row.get("queries"), row.get("values_only", False)))
    return cases + [Case(name, source) for name, source in programs.items()]


def diagnose(case, scratch, python=None):
    """Checks the case without its labels in the folder `scratch`, or records it in the given Python."""
    (scratch / MODEL).write_text(case.program(), "utf-8")
    report = scratch / "report.json"
    if python is None:
        done = whygrad("check", MODEL, "--output", report, cwd=scratch)
    else:
        done = whygrad("run", "--output", report, "--", python, MODEL, cwd=scratch)
    assert done.returncode in (0, 1), done.stderr
    return Result(done.returncode, done.stderr, json.loads(report.read_text("utf-8")))


def assert_findings(case, result):
    expected, accepted, alarms = case.labels("expect"), case.labels("accept"), result.alarms()
    answered_otherwise = len(expected) == 1 and alarms & accepted
    assert result.report["queries"], "no query was seen"
    assert answered_otherwise or expected <= alarms, f"missed {expected - alarms}, found {alarms}"
    assert alarms <= expected | accepted, f"false alarms: {alarms - expected - accepted}"
    assert result.status == (1 if alarms else 0)


def assert_ending(case, result):
    failures = [run["failure"]["type"] for run in result.report["inputs"] if run["failure"]]
    assert failures == [name for name, _ in case.labels("raises")]


def assert_gradients(case, result):
    queries = result.report["queries"]
    assert [query["error"] for query in queries] == [query.get("error") for query in case.queries]
    for number, (query, reference) in enumerate(zip(queries, case.queries, strict=True), start=1):
        if "gradients" in reference:
            for source, gradient in zip(query["sources"], reference["gradients"], strict=True):
                assert_close(source["gradient"], gradient, f"query {number}, source {source['name']}")


def assert_close(actual, reference, place):
    """The tolerance is that of float32 sums, relative to the largest element."""
    if actual is None or reference is None:
        assert actual == reference, f"{place}: {actual} is not {reference}"
        return
    assert actual["shape"] == reference["shape"], f"{place}: the shape is {actual['shape']}"
    finite = [abs(value) for value in reference["values"] if not isinstance(value, str)]
    tolerance = 2e-6 + 2e-4 * max(finite, default=0)
    for got, wanted in zip(actual["values"], reference["values"], strict=True):
        special = isinstance(got, str) or isinstance(wanted, str)
        close = got == wanted if special else abs(got - wanted) <= tolerance
        assert close, f"{place}: {actual['values']} is not {reference['values']}"
