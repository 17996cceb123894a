"""The commands besides `check` and `run`, and what a mistyped command line is told."""

import shutil
import subprocess

import pytest

from harness.command import BINARY, ROOT, whygrad


def test_samples_are_listed_and_printed_from_any_folder(tmp_path):
    listed = [line.split()[0] for line in whygrad("samples", cwd=tmp_path).stdout.splitlines()]
    assert listed == sorted(
        path.name for path in (ROOT / "samples").iterdir() if path.suffix in (".py", ".json")
    )
    assert (
        whygrad("samples", "where_trap", cwd=tmp_path).stdout == (ROOT / "samples/where_trap.py").read_text()
    )


def test_every_listed_rule_is_explained_with_both_examples():
    rules = [line.split()[0] for line in whygrad("explain").stdout.splitlines()]
    assert "tape-reused" in rules
    for rule in rules:
        text = whygrad("explain", rule).stdout
        assert all(part in text for part in (f"[{rule}]", "\nBroken", "\nRepaired:"))


def test_ops_shows_the_three_states_of_the_registry():
    states = dict(line.split()[:2] for line in whygrad("ops").stdout.splitlines())
    assert states["MatMul"] == "differentiable"
    assert states["StopGradient"] == "non-differentiable"
    assert states["AdjustContrastv2"] == "unregistered"
    assert whygrad("ops", "tf.image.adjust_contrast").stdout.startswith("AdjustContrastv2")


def test_gui_hands_its_arguments_to_the_program_beside_it(tmp_path):
    command = [shutil.copy(BINARY, tmp_path), "gui", "a b.py", "--screenshot", "shot.png"]
    alone = subprocess.run(command, capture_output=True, text=True, check=False, env={"PATH": str(tmp_path)})
    assert alone.returncode == 2
    assert "cannot start `whygrad-gui`" in alone.stderr

    (tmp_path / "whygrad-gui").write_text('#!/bin/sh\nprintf "%s|" "$@"\n')
    (tmp_path / "whygrad-gui").chmod(0o755)
    assert subprocess.check_output(command, text=True) == "a b.py|--screenshot|shot.png|"


def test_help_and_version_succeed():
    assert whygrad("--version").stdout.startswith("whygrad ")
    assert "--input-shape" in whygrad("check", "--help").stdout
    assert whygrad("--help").returncode == 0
    assert whygrad().returncode == 2


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("chek model.py", "did you mean `check`?"),
        ("samples/where_trap.py", "did you mean `whygrad check samples/where_trap.py`?"),
        ("check samples/where_trap.py --fromat json", "did you mean `--format`?"),
        ("check samples/where_trap.py --format xml", "use one of text|json"),
        ("check samples/where_trap.py --output report.xml", "give `--format`"),
        ("check samples/where_trap.py --output nowhere/report.json", "there is no folder `nowhere`"),
        ("check samples/where_trap.py --ignore unconected", "did you mean `unconnected`?"),
        ("check samples/where_trap.py --source logs", "--source requires --target"),
        ("check samples/where_trap.py --limit step=5", "did you mean `steps`?"),
        ("check samples/were_trap.py", "did you mean `samples/where_trap.py`?"),
        ("check where_trap", "whygrad samples where_trap.py | whygrad check -"),
        ("check samples", "whygrad check samples/*.py"),
        ("check", "there is no file to check"),
        ("run python train.py", "put `--` before the command"),
        ("explain stop_gradient", "did you mean `stop-gradient`?"),
        ("samples dead_relus", "did you mean `dead_relu`?"),
    ],
)
def test_a_mistake_gets_advice_and_status_2(line, advice):
    done = whygrad(*line.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert advice in done.stderr
