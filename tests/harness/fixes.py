"""Makes the edits that a JSON report suggests, as another tool would."""

from harness.forks import run


def with_edits(source, edits):
    starts = [0]
    for line in source.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    for edit in reversed(edits):
        place = edit["location"]
        begin = starts[place["line"] - 1] + place["column"] - 1
        end = starts[place["end_line"] - 1] + place["end_column"] - 1
        source = source[:begin] + edit["replacement"] + source[end:]
    return source


def first_fix(source, folder):
    """Records a faulty program in a fork. None if no finding has a fix."""
    findings = run(source, folder).check().report["findings"]
    assert any(finding["severity"] != "note" for finding in findings)
    return next((finding["fix"] for finding in findings if finding["fix"]), None)


def mended(source, folder, rounds=1):
    """The program after so many suggested fixes, which must leave it healthy."""
    for number in range(rounds):
        fix = first_fix(source, folder / str(number))
        assert fix, source
        source = with_edits(source, fix["edits"])
    assert not run(source, folder / "mended").check().alarms(), source
    return source
