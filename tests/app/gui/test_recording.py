"""`whygrad gui -- COMMAND` as a command."""

import json
import os
import signal
import subprocess

import pytest
from test_screenshot import gui, png_size

from harness.command import BINARY, interpreter, json_report, whygrad

TRAINING = """
import os, torch
assert "QT_QPA_PLATFORM" not in os.environ
model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for step in range(1000):
    optimizer.zero_grad()
    model[1](model[0](torch.ones(2)).detach()).sum().backward()
    optimizer.step()
"""

# It ends its trace when it is told to end.
WAITING = """
cd "$WHYGRAD_TRACE_DIR"
trap 'echo {\\"record\\":\\"end\\"} >> a.wgtrace; exit' INT TERM
echo '{"format":"whygrad-trace","version":1,"recorded":true}
{"record":"node","op":"ones"}' > a.wgtrace
exec 3> "$OLDPWD/alive"
while sleep 0.02 || :; do :; done
"""


def test_a_screenshot_waits_for_a_real_job_whose_trace_is_that_of_whygrad_run(tmp_path):
    (tmp_path / "train.py").write_text(TRAINING)
    job = ("--stop-after", "40", "--", interpreter("torch"), "train.py")
    result = gui(tmp_path, "--screenshot", "shot.png", "--size", "1280x720", *job, XDG_DATA_HOME=tmp_path)
    assert result.returncode == 0, result.stderr
    assert png_size(tmp_path / "shot.png") == (1280, 720)
    assert not (tmp_path / "config").exists()

    (trace,) = (tmp_path / "whygrad/traces").iterdir()
    assert str(trace) in result.stderr
    kept = json_report(trace)
    plain = json.loads(whygrad("run", "--format", "json", *job, cwd=tmp_path).stdout)
    assert [finding["rule"] for finding in kept["findings"]] == ["stop-gradient"]
    assert kept["findings"][0]["fingerprint"] == plain["findings"][0]["fingerprint"]
    assert kept["inputs"][0]["coverage"] == plain["inputs"][0]["coverage"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--",), "there is no command"),
        (("model.py", "--", "true"), "either a file"),
        (("--", "./missing", "--size"), "cannot run `./missing`"),
        (("--steps", "many", "--", "true"), "--steps"),
        (("--", "true"), "nothing was recorded"),
        (("--", "sh", "-c", "echo no such data >&2; exit 4"), "status 4; last printed: no such data"),
    ],
)
def test_a_command_that_is_not_recorded_gets_a_message(tmp_path, arguments, message):
    result = gui(tmp_path, "--screenshot", "shot.png", *arguments, XDG_DATA_HOME=tmp_path)
    assert result.returncode == 2
    assert message in result.stderr
    assert not list(tmp_path.glob("whygrad/traces/*"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_job_ends_with_the_window_and_its_trace_is_whole(tmp_path, number):
    os.mkfifo(tmp_path / "alive")
    folders = {"XDG_DATA_HOME": tmp_path, "XDG_CONFIG_HOME": tmp_path, "QT_QPA_PLATFORM": "offscreen"}
    # Every process below the window inherits this pipe, so it ends when the last of them has.
    all_ended, inherited = os.pipe()
    command = [BINARY, "gui", "--", "sh", "-c", WAITING]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | folders, pass_fds=[inherited]) as window:
        os.close(inherited)
        with (tmp_path / "alive").open():
            window.send_signal(number)
            assert os.read(all_ended, 1) == b""
    os.close(all_ended)
    (trace,) = (tmp_path / "whygrad/traces").iterdir()
    assert not json_report(trace)["inputs"][0]["truncated"]
