"""`whygrad compare`: its inputs, formats and exit statuses."""

import gzip
import json
import re

import pytest

from harness.command import ROOT, interpreter, json_report, whygrad

BROKEN, FIXED = "samples/numpy_loss.py", "samples/numpy_loss_fixed.py"


def comparison(*arguments, **options):
    done = whygrad("compare", "--format", "json", *arguments, **options)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def rules(report):
    return {fate: [each["rule"] for each in found] for fate, found in report["findings"].items() if found}


@pytest.mark.parametrize(
    ("old", "new", "status", "fate"),
    [(FIXED, BROKEN, 1, "new"), (BROKEN, FIXED, 0, "gone"), (BROKEN, BROKEN, 0, "kept")],
)
def test_only_a_new_finding_gives_status_1(old, new, status, fate):
    assert whygrad("compare", old, new).returncode == status
    report = comparison(old, new)
    assert rules(report) == {fate: ["left-framework"]}
    assert report["findings"][fate][0]["fingerprint"] == json_report(BROKEN)["findings"][0]["fingerprint"]


def test_ignore_and_fail_on_decide_what_counts():
    assert whygrad("compare", FIXED, BROKEN, "--ignore", "left-framework").returncode == 0
    dead = ("samples/dead_relu_fixed.py", "samples/dead_relu.py")
    assert whygrad("compare", *dead).returncode == 1
    mild = whygrad("compare", *dead, "--fail-on", "error")
    assert mild.returncode == 0
    assert "1 finding new but too mild to count" in mild.stdout


def test_the_manual_shows_the_real_text_and_every_json_field():
    manual = (ROOT / "docs/compare.md").read_text()
    shown = re.search("```text\n(.*?)```", manual, re.DOTALL)[1]
    report = whygrad("compare", FIXED, BROKEN).stdout.splitlines()
    assert [line for line in shown.splitlines() if line not in report] == []
    fields = comparison(FIXED, BROKEN)
    source, op = fields["sources"][0], fields["first_ops"][0]
    for part in (
        fields,
        source,
        source["old"],
        source["members"][0]["old"],
        op,
        op["old"],
        fields["first_step"],
    ):
        assert [name for name in part if f"`{name}`" not in manual] == []


def test_json_tells_of_sources_and_of_where_the_runs_part():
    report = comparison(FIXED, BROKEN)
    (source,) = report["sources"]
    assert (source["old"]["kind"], source["new"]["kind"], source["patterns"]) == ("finite", "none", ["w"])
    assert source["members"][0]["old"]["peak_norm"] == pytest.approx(14 / 3)
    (op,) = report["first_ops"]
    assert (op["kind"], op["old"]["op"], op["new"]["op"]) == ("structure", "tf.reduce_mean", "np.mean")
    assert (op["old"]["location"]["line"], op["new"]["location"]["line"]) == (10, 11)
    assert report["first_step"]["step"] == 0


@pytest.mark.parametrize(
    ("name", "begins"), [("a.md", "## whygrad: 1 new finding"), ("a.html", "<!doctype"), ("a.json", "{")]
)
def test_the_extension_picks_the_format_and_the_summary_goes_to_standard_error(tmp_path, name, begins):
    done = whygrad("compare", FIXED, BROKEN, "--output", tmp_path / name)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("1 new finding")
    assert (tmp_path / name).read_text().startswith(begins)


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_names_stay_text(tmp_path, form):
    model = "w = [tf.Variable(1.5, name='<img src=x>\\x1b[31m')]\n"
    model += "with tf.GradientTape() as t:\n    y = {}\nt.gradient(y, w)\n"
    (tmp_path / "<b>old.py").write_text(model.format("w[0] * 2.0"))
    (tmp_path / "new.py").write_text(model.format("w[0] * 200.0"))
    report = whygrad("compare", "<b>old.py", "new.py", "--format", form, cwd=tmp_path).stdout
    assert "100 times larger" in report
    assert "\x1b" not in report
    outside_code = re.sub("```.*?```|`.*?`", "", report, flags=re.DOTALL) if form == "markdown" else report
    assert form == "text" or not re.search(r"(?<!\\)<(img|b>old)", outside_code)


def test_a_model_its_saved_trace_and_standard_input_are_the_same_run(tmp_path):
    whygrad("check", "samples/decayed_rate.py", "--save", tmp_path / "run.wgtrace")
    text = (ROOT / "samples/decayed_rate.py").read_text()
    for old in (tmp_path / "run.wgtrace", tmp_path):
        report = comparison(old, "-", input=text)
        assert rules(report) == {"kept": ["lost-update"]}
        assert (report["sources"], report["first_ops"], report["first_step"]) == ([], [], None)
        assert report["not_compared"] == []


def save_as_rank(model, path, rank):
    whygrad("check", model, "--save", path)
    header, rest = gzip.decompress(path.read_bytes()).split(b"\n", 1)
    path.write_bytes(json.dumps(json.loads(header) | {"rank": rank, "world_size": 2}).encode() + b"\n" + rest)


def test_folders_are_compared_rank_by_rank(tmp_path):
    for folder, models in {"good": [FIXED, FIXED], "bad": [FIXED, BROKEN], "half": [FIXED]}.items():
        (tmp_path / folder).mkdir()
        for rank, model in enumerate(models):
            save_as_rank(model, tmp_path / folder / f"rank-{rank}.wgtrace", rank)
    report = comparison("good", "bad", cwd=tmp_path)
    assert [each["ranks"] for each in report["findings"]["new"]] == [[1]]
    assert [each["new"]["input"] for each in report["sources"] + report["first_ops"]] == [1, 1]
    report = comparison("bad", "half", cwd=tmp_path)
    assert (rules(report), report["outcome"]) == ({"undecided": ["left-framework"]}, "unchecked")

    save_as_rank(FIXED, tmp_path / "bad" / "rank-0.run-2.wgtrace", 0)
    save_as_rank(FIXED, tmp_path / "bad" / "rank-1.run-2.wgtrace", 1)
    report = comparison("good", "bad", cwd=tmp_path)
    assert (rules(report), report["not_compared"]) == (
        {},
        ["NEW: of the 2 runs in its folder, only the latest was read"],
    )


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([FIXED], "takes two runs"),
        ([FIXED, FIXED, FIXED], "takes two runs"),
        (["missing.wgtrace", FIXED], "missing.wgtrace"),
        ([FIXED, "docs/images/window.png"], "window.png"),
        ([FIXED, "cmake"], "cmake"),
        (["-", "-"], "only one of the runs"),
        ([FIXED, BROKEN, "--format", "sarif"], "use one of text|json|markdown|html"),
        ([FIXED, BROKEN, "--output", "changes.png"], "cannot be written as png"),
        ([FIXED, BROKEN, "--format", "text", "--output", BROKEN], "would overwrite an input"),
        ([FIXED, BROKEN, "--limit", "file-bytes=10"], "file-bytes"),
    ],
)
def test_what_cannot_be_compared_gives_status_2_and_no_report(arguments, complaint):
    done = whygrad("compare", *arguments, input="")
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


def test_a_new_run_that_could_not_be_checked_gives_status_2_and_an_old_one_does_not():
    crash = whygrad("compare", BROKEN, "-", input="missing()\n")
    assert crash.returncode == 2
    assert "NEW got to no gradient" in crash.stdout
    assert "are gone" not in crash.stdout
    assert whygrad("compare", "-", FIXED, input="missing()\n").returncode == 0


def test_an_empty_old_run_gives_status_2_and_is_not_said_to_be_alike():
    done = whygrad("compare", "-", FIXED, input="")
    assert done.returncode == 2
    assert done.stdout.endswith("OLD was not checked: no gradient could be compared\n")


JOB = """
import torch
from torch import nn

torch.manual_seed(0)
net = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 4))
head = nn.Linear(4, 1)
optimizer = torch.optim.SGD([*net.parameters(), *head.parameters()], lr=0.05)
for step in range(60):
    hidden = net(torch.randn(8, 3))
    loss = (head(hidden) - 1).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
"""


def test_a_recording_that_goes_wrong_in_a_step_that_the_other_only_watched(tmp_path):
    late = JOB.replace("    loss =", "    if step >= 45:\n        hidden = hidden.detach()\n    loss =")
    for name, program in {"old": JOB, "new": late.replace("range(60)", "range(75)")}.items():
        (tmp_path / f"{name}.py").write_text(program)
        whygrad("run", "--save", f"{name}.wgtrace", "--", interpreter("torch"), f"{name}.py", cwd=tmp_path)
    report = comparison("old.wgtrace", "new.wgtrace", cwd=tmp_path)
    assert rules(report) == {"new": ["stop-gradient"]}
    (source,) = report["sources"]
    assert [(each["new"]["since"], source["new"]["kind"]) for each in source["members"]] == [(45, "none")] * 4
    assert (report["first_step"]["step"], report["first_step"]["at_latest"]) == (45, 45)
    assert any("--steps 44:45" in each for each in report["not_compared"])
    assert any(
        "the ops, since" in each for each in comparison(FIXED, tmp_path / "old.wgtrace")["not_compared"]
    )
