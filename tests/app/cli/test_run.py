"""`whygrad run` itself: streams, exit statuses, signals and saving. Stored traces stand for a recorder's."""

import gzip
import json
import os
import signal
import subprocess
import sys

import pytest
from jobs import PRELUDE

from harness.command import BINARY, whygrad

HEADER = {"format": "whygrad-trace", "version": 1, "recorded": True}
HEALTHY = [
    {"record": "variable", "name": "w"},
    {"record": "node", "role": "variable", "outputs": [{"variable": 0}]},
    {"record": "node", "op": "Square", "inputs": [0], "outputs": [{"name": "loss"}]},
    {"record": "query", "targets": [1], "sources": [{"value": 0, "gradient": [1, 0, 0, 0, 2, 2, 2, 2]}]},
]


def leaving_traces(folder, then="", ranks=(None,), ended=True):
    """A command that puts a healthy trace of each rank where a recorder would, and then runs `then`."""
    traces = folder / "prepared"
    traces.mkdir(exist_ok=True)
    for rank in ranks:
        records = [{**HEADER, "rank": rank}, *HEALTHY, *[{"record": "end"}] * ended]
        (traces / f"{rank}.wgtrace").write_text("".join(json.dumps(record) + "\n" for record in records))
    return ["--", "sh", "-c", f'cp "$0"/* "$WHYGRAD_TRACE_DIR"; {then}', traces]


def test_the_streams_are_the_programs_and_the_report_follows_on_standard_error(tmp_path):
    done = whygrad("run", *leaving_traces(tmp_path, "cat; echo complaint >&2"), input="typed\n")
    assert (done.returncode, done.stdout) == (0, "typed\n")
    assert done.stderr.startswith("complaint\n")
    assert "healthy" in done.stderr


def test_a_format_for_programs_goes_to_standard_output(tmp_path):
    done = whygrad("run", "--format", "json", *leaving_traces(tmp_path))
    assert json.loads(done.stdout)["queries"][0]["sources"][0]["status"] == "ok"


def test_settings_reach_the_recorder_and_nothing_is_left_behind(tmp_path):
    show = "import os, sys; print(*(os.environ['WHYGRAD_' + n] for n in sys.argv[1:]), 'mine' in sys.path[1])"
    environment = {**os.environ, "TMPDIR": str(tmp_path), "PYTHONPATH": "/mine"}
    options = ["--steps", 4, "--stop-after", 9, "--no-gradient-check"]
    names = ["STEPS", "STOP_AFTER", "GRADIENT_CHECK"]
    done = whygrad("run", *options, "--", sys.executable, "-c", show, *names, env=environment)
    assert done.stdout == "4 9 0 True\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("given", "told"), [("0:0", "0:0"), ("398:0402", "398:402")])
def test_a_range_of_steps_reaches_the_recorder_and_an_enclosing_runs_stop_file_does_not(given, told):
    show = 'echo "$WHYGRAD_STEPS,$WHYGRAD_STOP_FILE"'
    environment = {**os.environ, "WHYGRAD_STOP_FILE": "outer"}
    assert whygrad("run", "--steps", given, "--", "sh", "-c", show, env=environment).stdout == told + ",\n"


@pytest.mark.parametrize("kind", ["empty", "missing"])
def test_an_odd_temporary_folder(kind, tmp_path):
    environment = {**os.environ, "TMPDIR": "" if kind == "empty" else str(tmp_path / kind)}
    done = whygrad("run", *leaving_traces(tmp_path), env=environment)
    assert (done.returncode, "set TMPDIR" in done.stderr) == ((0, False) if kind == "empty" else (2, True))


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["train.py", "--token=SECRET.py", "SECRET.py"], "train.py"),
        (["-u", "-W", "SECRET.py", "train.py"], "train.py"),
        (["-m", "train", "--config", "SECRET.py"], "python"),
        (["-c", "import train # SECRET.py"], "python"),
        (["-c", "exit(3)", "SECRET.py"], "python"),
    ],
)
def test_only_the_scripts_name_gets_from_the_command_into_reports_and_traces(arguments, name, tmp_path):
    (tmp_path / "train.py").write_text(PRELUDE + "Trace().add(NAN, END)")
    (tmp_path / "SECRET.py").touch()
    (tmp_path / "python").symlink_to(os.path.realpath(sys.executable))
    done = whygrad("run", "--format=json", "--save=saved", "--", "./python", *arguments, cwd=tmp_path)
    assert json.loads(done.stdout)["inputs"][0]["name"] == name
    assert "SECRET" not in done.stdout + gzip.decompress((tmp_path / "saved").read_bytes()).decode()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--", "true"], "nothing was recorded"),
        (["--", "no-such-train.py"], "whygrad run -- python no-such-train.py"),
        (["--steps", "0", "--", "true"], "`--steps` cannot be `0`"),
        (["--steps", "5:3", "--", "true"], "the first step comes first: `3:5`"),
        (["--steps", "5:9", "--stop-after", "5", "--", "true"], "use `--stop-after 10`"),
        *(
            ([f"--steps={steps}", "--", "true"], f"`--steps` cannot be `{steps}`")
            for steps in ("3:", ":3", "-1:3", "1:2:3", "a:b", "1.5:2", "0:99999999999")
        ),
        (["--", "true"], "PYTHONPATH=.:$PYTHONPATH"),
        (["--save", "no/such/folder.wgtrace", "--", "echo", "ran"], "cannot write"),
    ],
)
def test_a_run_that_checks_nothing_is_not_healthy(arguments, complaint):
    done = whygrad("run", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in " ".join(done.stderr.split())


@pytest.mark.parametrize(("ending", "told"), [("exit 3", "status 3"), ("kill -KILL $$", "signal 9")])
def test_a_failure_that_no_recorder_saw_is_reported_and_saved(ending, told, tmp_path):
    saved = tmp_path / "run.wgtrace"
    done = whygrad("run", "--save", saved, *leaving_traces(tmp_path, ending, ended=False))
    assert done.returncode == 2
    assert told in done.stderr
    (run,) = json.loads(whygrad("check", "--format", "json", saved).stdout)["inputs"]
    assert told in run["failure"]["message"]
    assert run["truncated"]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_program_and_the_report_still_comes(sent, tmp_path):
    command = [BINARY, "run", *leaving_traces(tmp_path, "echo ready; exec sleep 60")]
    process = subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    assert process.stdout.readline() == "ready\n"
    process.send_signal(sent)
    _, report = process.communicate(timeout=30)
    assert process.returncode == 2
    assert f"signal {sent.value}" in report
    assert "loss" in report


def test_ranks_are_saved_as_a_folder_and_a_file_in_the_way_is_kept(tmp_path):
    command = leaving_traces(tmp_path, ranks=(0, 1))
    (tmp_path / "taken").write_text("mine")
    for name, folder in [("ranks", "ranks"), ("taken", "taken.ranks")]:
        assert whygrad("run", "--save", tmp_path / name, *command).returncode == 0
        assert sorted(os.listdir(tmp_path / folder)) == ["rank-0.wgtrace", "rank-1.wgtrace"]
        assert whygrad("check", tmp_path / folder).returncode == 0
    assert (tmp_path / "taken").read_text() == "mine"


def test_a_trace_that_cannot_be_read_is_still_saved(tmp_path):
    damage = 'echo "[]" >> "$WHYGRAD_TRACE_DIR"/None.wgtrace'
    done = whygrad("run", "--save", tmp_path / "run.wgtrace", *leaving_traces(tmp_path, damage, ended=False))
    assert done.returncode == 2
    assert (tmp_path / "run.wgtrace").read_text().endswith("[]\n")


@pytest.mark.parametrize("option", ["--save", "--output"])
def test_the_script_is_never_overwritten(option, tmp_path):
    (tmp_path / "train.py").write_text("print('ran')")
    done = whygrad(
        "run", "--format=text", option, "./train.py", "--", sys.executable, "train.py", cwd=tmp_path
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert "would overwrite" in done.stderr
    assert (tmp_path / "train.py").read_text() == "print('ran')"


def test_the_report_cannot_take_the_place_of_the_trace(tmp_path):
    done = whygrad("run", "--save", "run", "--output", "./run", "--", "echo", "ran", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "name the same file" in done.stderr
