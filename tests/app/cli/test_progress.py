"""Long work shows on a terminal. Here the work lasts until the test has seen that, so nothing is timed."""

import os

import pytest

from harness.command import whygrad
from harness.terminal import Terminal

ERASE = "\r\x1b[K"


def test_a_model_that_runs_on_shows_its_seconds_and_ops(tmp_path):
    model = tmp_path / "endless.py"
    model.write_text("w = tf.Variable(1.0)\nfor _ in range(5000): h = w * w\nwhile True: pass\n")
    with Terminal("check", model, "--limit", "steps=100T") as terminal:
        terminal.wait_for(r"\d+ s, \d+ ops, checking ")


@pytest.mark.parametrize("command", ["check", "run"])
def test_the_line_is_erased_before_the_report(command, tmp_path):
    whygrad("check", "samples/numpy_loss_fixed.py", "--save", tmp_path / "saved")
    slow_trace = tmp_path / "slow.wgtrace"
    os.mkfifo(slow_trace)
    recorder = ["--", "sh", "-c", 'ln -s "$0" "$WHYGRAD_TRACE_DIR"', slow_trace]
    with Terminal(command, *(recorder if command == "run" else [tmp_path]), NO_COLOR="1") as terminal:
        terminal.wait_for(r"\d+ s, checking ")
        slow_trace.write_bytes((tmp_path / "saved").read_bytes())
        report = terminal.read_to_end().rsplit(ERASE, 1)[1]
    assert "checking" not in report
    assert "healthy" in report
