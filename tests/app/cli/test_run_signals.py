"""Signals, kills and the terminal: the job fares under `whygrad run` as it does alone."""

import os
import pty
import re
import select
import shlex
import signal
import sys

import pytest
from jobs import PATIENCE, Run, default_signals, family_of, is_running, python, status_of, until

from harness.command import BINARY, whygrad

# SIGURG goes to whygrad alone and last. Signals are dealt with in order of arrival and then of number, so
# when that one arrives any second copy of an earlier one has too.
COUNTING = """
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
        signal.signal(number, lambda number, _: say(signal.Signals(number).name))
    signal.signal(signal.SIGURG, lambda *_: sys.exit())
    say(os.getpid())
    while True:
        time.sleep(0.01)
"""
COUNTING_SHELL = [
    "sh",
    "-c",
    "trap 'echo SIGTERM' TERM; trap exit URG; echo $$; while :; do sleep 0.05; done",
]

RECIPIENTS = {
    "whygrad": lambda run, job: [run.pid],
    "group": lambda run, job: [-run.pid],
    "every process": lambda run, job: family_of(run.pid),
    "every process, upwards": lambda run, job: family_of(run.pid)[::-1],
    "job, then whygrad": lambda run, job: [job, run.pid],
    "whygrad, then job": lambda run, job: [run.pid, job],
}


def send(run, job, recipients, number):
    for pid in RECIPIENTS[recipients](run, job):
        if pid < 0 or is_running(pid):
            os.kill(pid, number)


def signals_that_follow(run):
    os.kill(run.pid, signal.SIGURG)
    return run.finish()[1].split()


@pytest.mark.parametrize("recipients", RECIPIENTS)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_arrives_once(recipients, number, tmp_path):
    with Run(tmp_path, "--", *python(COUNTING)) as run:
        send(run, *run.read_ids(), recipients, number)
        assert signals_that_follow(run) == [number.name]


@pytest.mark.parametrize("recipients", ["whygrad", "group", "every process"])
def test_a_signal_arrives_once_at_a_job_that_is_no_python(recipients, tmp_path):
    with Run(tmp_path, "--", *COUNTING_SHELL) as run:
        send(run, *run.read_ids(), recipients, signal.SIGTERM)
        assert signals_that_follow(run) == ["SIGTERM"]


def test_a_signal_to_the_group_follows_a_job_that_has_left_it(tmp_path):
    with Run(tmp_path, "--", *python("\n    os.setsid()" + COUNTING)) as run:
        send(run, *run.read_ids(), "group", signal.SIGTERM)
        assert signals_that_follow(run) == ["SIGTERM"]


@pytest.mark.parametrize("first", ["whygrad", "group", "every process"])
@pytest.mark.parametrize("second", ["whygrad", "group"])
def test_a_second_signal_gets_through(first, second, tmp_path):
    with Run(tmp_path, "--", *python(COUNTING)) as run:
        (job,) = run.read_ids()
        send(run, job, first, signal.SIGTERM)
        assert run.read_line() == "SIGTERM"
        # The kernel merges a signal with one that still waits, so another kind goes in between.
        send(run, job, "whygrad", signal.SIGUSR1)
        assert run.read_line() == "SIGUSR1"
        send(run, job, second, signal.SIGTERM)
        assert signals_that_follow(run) == ["SIGTERM"]


def test_an_event_loop_can_have_the_wakeup_descriptor():
    program = """
        import asyncio
        async def main():
            arrived = asyncio.Event()
            asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, arrived.set)
            os.kill(os.getpid(), signal.SIGUSR1)
            await arrived.wait()
        say(signal.set_wakeup_fd(-1))
        asyncio.run(main())
        say(signal.set_wakeup_fd(-1))
    """
    assert whygrad("run", "--", *python(program)).stdout == "-1\n-1\n"


def test_the_job_inherits_what_is_ignored_and_blocked(tmp_path):
    def like_nohup():
        default_signals()
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGUSR1])

    program = """
        say(*(signal.getsignal(each).name for each in (signal.SIGHUP, signal.SIGCHLD, signal.SIGTERM)))
        say(*(each.name for each in signal.pthread_sigmask(signal.SIG_BLOCK, [])))
        input(); Trace().add(GOOD, END)
    """
    with Run(tmp_path, "--", *python(program), before=like_nohup) as run:
        assert (run.read_line(), run.read_line()) == ("SIG_IGN SIG_IGN SIG_DFL", "SIGUSR1")
        os.killpg(run.pid, signal.SIGHUP)
        run.press_enter()
        assert run.finish()[0] == 0


@pytest.mark.parametrize("recipients", ["whygrad", "group", "every process"])
def test_a_program_below_a_shell_that_dies_saves_its_checkpoint_before_the_report(recipients, tmp_path):
    program = """
        def save(*_):
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            time.sleep(1.5); Trace().add(GOOD, END); say("saved"); sys.exit()
        signal.signal(signal.SIGTERM, save); say(os.getpid()); time.sleep(300)
    """
    shell = ["sh", "-c", '"$@"; exit', "sh"]
    with Run(tmp_path, "--", *shell, *shell, *python(program)) as run:
        send(run, *run.read_ids(), recipients, signal.SIGTERM)
        assert run.finish() == (2, "saved\n")
        assert "signal 15" in run.stderr
        assert "nothing was recorded" not in run.stderr


FAMILY = """
    def sleeper(**options):
        return subprocess.Popen(["sleep", "300"], stdout=subprocess.DEVNULL, **options).pid
    daemon = subprocess.check_output("setsid sleep 300 >/dev/null & echo $!", shell=True, env={})
    Trace().add(GOOD)
    say(os.getpid(), sleeper(), sleeper(start_new_session=True), int(daemon))
    input()
"""


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("recipients", ["whygrad", "group"])
def test_killing_whygrad_leaves_no_orphan_and_no_litter(recipients, number, tmp_path):
    with Run(tmp_path, "--", *python(FAMILY)) as run:
        family = run.read_ids() + family_of(run.pid)
        send(run, family[0], recipients, number)
        run.process.wait(PATIENCE)
        until(lambda: not any(map(is_running, family)))
        assert not list(run.temporary.iterdir())


def test_a_kill_of_the_jobs_parent_ends_the_job_and_is_reported(tmp_path):
    with Run(tmp_path, "--", *python(FAMILY)) as run:
        family = run.read_ids()
        os.kill(status_of(family[0])[1], signal.SIGKILL)
        assert run.process.wait(PATIENCE) == 2
        assert not any(map(is_running, family))
        assert "signal 9" in run.stderr
        assert not list(run.temporary.iterdir())


def test_the_next_run_clears_up_after_one_that_was_killed_whole_but_not_after_a_live_one(tmp_path):
    waiting = python("say(); input(); Trace().add(GOOD, END)")
    with Run(tmp_path, "--", *waiting) as live, Run(tmp_path, "--", *waiting) as killed:
        live.read_line(), killed.read_line()
        family = family_of(killed.pid)
        for pid in family:
            os.kill(pid, signal.SIGSTOP)
        for pid in reversed(family):
            os.kill(pid, signal.SIGKILL)
        until(lambda: not any(map(is_running, family)))
        (live.temporary / "whygrad-mine").mkdir()
        assert len(list(live.temporary.iterdir())) == 3
        with Run(tmp_path, "--", "true") as later:
            later.finish()
        live.press_enter()
        assert live.finish()[0] == 0
        assert os.listdir(live.temporary) == ["whygrad-mine"]


def test_what_a_job_leaves_running_is_neither_killed_nor_waited_for(tmp_path):
    with Run(tmp_path, "--", *python(FAMILY)) as run:
        _, *left = run.read_ids()
        run.press_enter()
        run.finish()
        running = [pid for pid in left if is_running(pid)]
        for pid in running:
            os.kill(pid, signal.SIGKILL)
        assert running == left


def test_the_job_has_the_terminal_of_an_interactive_shell(tmp_path):
    (tmp_path / "job.py").write_text(
        "import os, signal, time\n"
        "with open(os.path.dirname(__file__) + '/pid', 'w') as file: print(os.getpid(), file=file)\n"
        "interrupts = []\n"
        "signal.signal(signal.SIGINT, lambda *_: interrupts.append(os.write(1, b'interrupted')))\n"
        "print('foreground', os.tcgetpgrp(0) == os.getpgrp(), all(map(os.isatty, range(3))))\n"
        # A signal that comes just before `input` blocks is handled only after it.
        "while not interrupts: time.sleep(0.01)\n"
        "print('read', input().upper())\n"
        "breakpoint()\n"
        "print('count', len(interrupts))\n"
    )
    shell, terminal = pty.fork()
    if shell == 0:
        default_signals()
        os.execvpe("bash", ["bash", "--norc", "+o", "history"], {"PATH": os.defpath, "TERM": "dumb"})

    def type_and_await(keys, pattern):
        os.write(terminal, keys.encode())
        shown = ""
        while not re.search(pattern, shown):
            assert select.select([terminal], [], [], PATIENCE)[0], shown
            shown += os.read(terminal, 4096).decode()

    try:
        command = shlex.join([str(BINARY), "run", "--", sys.executable, str(tmp_path / "job.py")])
        type_and_await(command + "\n", "foreground True True")
        type_and_await("\x03", "interrupted")
        type_and_await("\x1a", "Stopped")
        # The shell knows only of whygrad. A job that has yet to stop would read what is typed next.
        job = int((tmp_path / "pid").read_text())
        until(lambda: status_of(job)[0] == "T")
        os.write(terminal, b"fg\n")
        until(lambda: status_of(job)[0] != "T")
        type_and_await("word\n", r"read WORD[\s\S]*\(Pdb\)")
        type_and_await("continue\n", r"count 1[\s\S]*not checked")
    finally:
        os.kill(shell, signal.SIGKILL)
        os.waitpid(shell, 0)
        os.close(terminal)
