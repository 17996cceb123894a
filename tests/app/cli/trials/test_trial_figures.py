"""A proof compares all the digits of a recorded loss, and no output gets them."""

import gzip

from projects import job


def scaled_in_trials(factor, condition="'detach' not in open(__file__).read().split('loss =')[-1]"):
    """Stands for an edit that changes the values, since no cure proposes one on purpose."""
    text = job(before=f"SCALE = {factor} if {condition} else 1")
    return text.replace('"w", 2.0', '"w", 2.0123456 * SCALE')


def test_a_change_below_three_digits_refutes_an_edit(project):
    project.write("train.py", scaled_in_trials(1.0003))
    assert project.fixes("run", "--diff", "--", project.environment["PYTHON"], "train.py") == [None]


def test_neither_the_trace_nor_a_report_has_more_digits(project):
    project.write("train.py", scaled_in_trials(1))
    done = project.run("--diff", "--save", "run.wgtrace", "--output", "report.json")
    assert "first loss unchanged\n" in done.stdout
    trace = gzip.decompress((project.folder / "run.wgtrace").read_bytes()).decode()
    assert "6.04" in trace
    assert "6.037" not in trace + project.read("report.json") + done.stdout + done.stderr
