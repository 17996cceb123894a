"""A trial ends after the steps that are needed, at once and in all its processes."""

import os
import signal
import subprocess
import sys
import time

import pytest
from projects import CUT, MENDED, job

from harness.command import BINARY

CLEAN_UP = "import atexit; atexit.register(say, 'atexit')"
HANGING = "import time\nif IS_TRIAL: say(os.getpid()); time.sleep(600)"


def is_gone(pid):
    deadline = time.monotonic() + 120
    while os.path.exists(f"/proc/{pid}") and time.monotonic() < deadline:
        time.sleep(0.02)
    return not os.path.exists(f"/proc/{pid}")


@pytest.mark.parametrize(
    ("steps", "options", "taken"),
    [(50, [], 3), (3, [], 3), (1, [], 1), (50, ["--stop-after", 2], 2), (50, ["--steps", 1], 3)],
)
def test_it_stops_after_the_needed_steps_and_runs_no_clean_up(project, steps, options, taken):
    project.write("train.py", job(CLEAN_UP, "say(step)", "say('saving')", steps))
    wrapper = """$PYTHON train.py; echo "(bool('$WHYGRAD_TRIAL'), 'uploading')" | sed s/bool// > $LISTENER"""
    done = project.run("--fix", *options, command=["sh", "-c", wrapper])
    assert done.returncode == 0, done.stderr
    assert project.said_in_trials() == [str(step) for step in range(taken)]


def test_it_works_with_fail_fast(project):
    project.write("train.py", job("import time", "time.sleep(0.05)", steps=10_000))
    done = project.run("--fix", "--fail-fast")
    assert done.returncode == 0, done.stderr
    assert MENDED in project.read("train.py")


def test_it_goes_as_far_as_a_fault_that_begins_late(project):
    loss = "(w if step < 20 else w.detach()) * v"
    project.write("train.py", job("say(os.environ['WHYGRAD_LATE_STEPS'])", "say(step)", steps=200, loss=loss))
    done = project.run("--diff")
    late, *steps = project.said_in_trials()
    assert late.startswith("20:"), done.stderr
    assert 20 <= max(int(step) for step in steps if step.isdecimal()) < 100


def test_ranks_all_finish_their_steps(project):
    slow = "import time; time.sleep(0.05 * int(os.environ['RANK'])); say(os.environ['RANK'], step)"
    project.write("train.py", job(CLEAN_UP, slow))
    launcher = "for rank in 0 1; do RANK=$rank WORLD_SIZE=2 $PYTHON train.py & done; wait"
    done = project.run("--fix", command=["sh", "-c", launcher])
    assert done.returncode == 0, done.stderr
    assert sorted(project.said_in_trials()) == [f"{rank} {step}" for rank in (0, 1) for step in range(3)]


def test_a_second_program_of_the_command_is_reached(project):
    project.write("first.py", job(CLEAN_UP, loss=MENDED))
    project.write("train.py", job(CLEAN_UP))
    done = project.run("--fix", command=["sh", "-c", "$PYTHON first.py && $PYTHON train.py"])
    assert CUT not in project.read("train.py"), done.stderr
    assert project.said_in_trials() == []


def test_one_that_hangs_is_ended_and_proves_nothing(project):
    project.write("train.py", job(HANGING))
    project.environment["WHYGRAD_TRIAL_SECONDS"] = "1"
    done = project.run("--fix")
    assert done.returncode == 1
    assert "the trial was ended after 1 s" in done.stderr
    assert all(map(is_gone, project.said_in_trials()))


def test_the_output_of_one_that_fails_is_shown(project):
    project.write("train.py", job(each_step="assert not IS_TRIAL, 'out of memory'"))
    done = project.run("--fix")
    assert done.returncode == 1
    assert "  | AssertionError: out of memory" in done.stderr
    assert "see --diff" not in done.stderr


def start(project):
    return subprocess.Popen(
        [BINARY, "run", "--fix", "--", sys.executable, "train.py"],
        cwd=project.folder,
        env=project.environment,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_it_and_nothing_is_written(project, number):
    litter = project.environment["LISTENER"] + "-litter"
    source = job(f"{CLEAN_UP}\nif IS_TRIAL: open('{litter}', 'w')\n{HANGING}")
    project.write("train.py", source)
    with start(project) as run:
        _, (_, trial) = project.hear(), project.hear()
        os.killpg(run.pid, number)
        _, told = run.communicate(timeout=120)
    assert is_gone(trial)
    assert project.said_in_trials() == []
    assert project.read("train.py") == source
    assert not list(project.temporary.iterdir())
    assert not os.path.exists(litter)
    if number != signal.SIGKILL:
        assert run.returncode == 1
        assert "interrupted, so no fix is proved" in told
        assert "stopped here" in told


def test_a_first_run_that_is_interrupted_gets_no_trial(project):
    project.write("train.py", job(after="import time; say('resting'); time.sleep(600)"))
    with start(project) as run:
        project.hear()
        os.killpg(run.pid, signal.SIGINT)
        _, told = run.communicate(timeout=120)
    assert "so it is not run again" in told
    assert CUT in project.read("train.py")
