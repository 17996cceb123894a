"""`whygrad run --save`: the trace grows, survives kills, and never costs an earlier one."""

import json
import os
import resource
import signal

import pytest
from jobs import Run, family_of, python, until

from harness.command import json_report, whygrad


def save(folder, path, program, **options):
    return whygrad("run", "--save", path, "--", *python(program), cwd=folder, **options)


def queries_in(path):
    done = whygrad("check", "--format", "json", path)
    return len(json.loads(done.stdout)["queries"]) if done.stdout else 0


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.wgtrace")}


def test_the_file_grows_while_the_job_runs(tmp_path):
    program = "trace = Trace(); trace.add(GOOD); input(); trace.add(GOOD); input(); trace.add(END)"
    with Run(tmp_path, "--save", "run.wgtrace", "--", *python(program)) as run:
        for count in (1, 2):
            until(lambda count=count: queries_in(tmp_path / "run.wgtrace") == count)
            run.press_enter()
        assert run.finish()[0] == 0
        assert "the trace is in `run.wgtrace`" in run.stderr


@pytest.mark.parametrize("victim", ["job", "whygrad", "group"])
@pytest.mark.parametrize("path", ["run.wgtrace", "ranks/"])
def test_all_that_was_recorded_opens_after_a_kill(victim, path, tmp_path):
    program = "trace = Trace(); trace.add(GOOD); input(); trace.add(GOOD); say(os.getpid()); time.sleep(300)"
    with Run(tmp_path, "--save", path, "--", *python(program)) as run:
        until(lambda: queries_in(tmp_path / path))
        run.press_enter()
        (job,) = run.read_ids()
        os.kill({"job": job, "whygrad": run.pid, "group": -run.pid}[victim], signal.SIGKILL)
        run.finish()
        assert queries_in(tmp_path / path) == 2
        assert "the trace is in" in run.stderr


def test_the_file_opens_after_a_kill_of_every_process(tmp_path):
    with Run(tmp_path, "--save", "run.wgtrace", "--", *python("Trace().add(GOOD); input()")) as run:
        until(lambda: queries_in(tmp_path / "run.wgtrace"))
        family = family_of(run.pid)
        for pid in family:
            os.kill(pid, signal.SIGSTOP)
        for pid in reversed(family):
            os.kill(pid, signal.SIGKILL)
        run.finish()
    assert queries_in(tmp_path / "run.wgtrace") == 1


@pytest.mark.parametrize(
    "program",
    [
        "Trace().add(GOOD, GOOD, END); sys.exit(3)",
        "Trace().add(GOOD, GOOD); os.kill(os.getpid(), signal.SIGKILL)",
        "Trace().add(GOOD, GOOD, {'record': 'failure', 'type': 'KeyError'}, END)",
        "Trace().add(GOOD, GOOD)",
    ],
)
def test_a_failed_run_goes_beside_an_earlier_trace(program, tmp_path):
    save(tmp_path, "run.wgtrace", "Trace().add(NAN, END)")
    earlier = (tmp_path / "run.wgtrace").read_bytes()
    done = save(tmp_path, "run.wgtrace", program)
    assert "the trace is in `run-2.wgtrace`, and `run.wgtrace` stays as it was" in done.stderr
    assert (tmp_path / "run.wgtrace").read_bytes() == earlier
    assert queries_in(tmp_path / "run-2.wgtrace") == 2


@pytest.mark.parametrize("path", ["run.wgtrace", "./"])
@pytest.mark.parametrize("command", [["false"], ["true"], ["no-such-program"]])
def test_a_run_that_records_nothing_changes_nothing(path, command, tmp_path):
    save(tmp_path, path, "Trace().add(NAN, END)")
    earlier = contents(tmp_path)
    assert whygrad("run", "--save", path, "--", *command, cwd=tmp_path).returncode == 2
    assert contents(tmp_path) == earlier


def test_a_failure_before_any_recording_is_saved_under_a_free_name(tmp_path):
    save(tmp_path, "run.wgtrace", "sys.exit(3)")
    assert "status 3" in json_report(tmp_path / "run.wgtrace")["inputs"][0]["failure"]["message"]


def test_a_successful_run_replaces_the_file(tmp_path):
    save(tmp_path, "run.wgtrace", "Trace().add(NAN, END)")
    assert save(tmp_path, "run.wgtrace", "Trace().add(GOOD, GOOD, END)").returncode == 0
    assert os.listdir(tmp_path) == ["run.wgtrace"]
    assert queries_in(tmp_path / "run.wgtrace") == 2


def test_a_file_that_another_run_still_writes_is_not_replaced(tmp_path):
    program = "trace = Trace(); trace.add(GOOD); input(); trace.add(GOOD, GOOD, END)"
    with Run(tmp_path, "--save", "run.wgtrace", "--", *python(program)) as first:
        until(lambda: queries_in(tmp_path / "run.wgtrace"))
        save(tmp_path, "run.wgtrace", "Trace().add(GOOD, GOOD, END)")
        first.press_enter()
        first.finish()
    assert [queries_in(tmp_path / name) for name in ("run.wgtrace", "run-2.wgtrace")] == [3, 2]


def test_an_empty_file_is_no_earlier_trace(tmp_path):
    (tmp_path / "made-by-mktemp").touch()
    save(tmp_path, "made-by-mktemp", "Trace().add(GOOD); sys.exit(3)")
    assert os.listdir(tmp_path) == ["made-by-mktemp"]
    assert queries_in(tmp_path / "made-by-mktemp") == 1


def test_runs_into_one_folder_are_all_kept_and_checked_apart(tmp_path):
    save(tmp_path, "./", "for rank in (0, 1): Trace(rank).add(NAN, END)")
    earlier = contents(tmp_path)
    done = save(tmp_path, "./", "for rank in (0, 1, 2): Trace(rank).add(GOOD, END)")
    assert "rank-0.run-2.wgtrace" in done.stderr
    save(tmp_path, "./", "Trace().add(GOOD, END)")
    later = {"rank-0.run-2", "rank-1.run-2", "rank-2.run-2", "process.run-3"}
    assert contents(tmp_path).keys() == earlier.keys() | {name + ".wgtrace" for name in later}
    assert earlier.items() <= contents(tmp_path).items()
    (finding,) = json_report(tmp_path)["findings"]
    assert "on every rank" in finding["message"]


def test_the_hosts_of_a_job_can_share_a_folder(tmp_path):
    for _ in range(2):
        for rank in (0, 1):
            save(tmp_path, "./", f"Trace({rank}).add(GOOD, END)")
    names = ["rank-0.run-2", "rank-0", "rank-1.run-2", "rank-1"]
    assert sorted(os.listdir(tmp_path)) == [name + ".wgtrace" for name in names]


def test_saved_ranks_find_each_other_among_other_inputs(tmp_path):
    for rank in (0, 1):
        save(
            tmp_path,
            f"host-{rank}/",
            f"Trace({rank}).add(GOOD, {{'record': 'amend_run', 'world_size': 2}}, END)",
        )
    assert whygrad("check", tmp_path / "host-0").returncode == 2
    done = whygrad("check", tmp_path / "host-1", "samples/numpy_loss_fixed.py", tmp_path / "host-0")
    assert done.returncode == 0


def test_a_file_becomes_a_folder_when_a_second_process_appears_and_late_ranks_name_the_files(tmp_path):
    program = """
        first = Trace(); first.add(GOOD); input()
        Trace(0).add(GOOD, END); first.add({"record": "amend_run", "rank": 1}, GOOD, END)
    """
    with Run(tmp_path, "--save", "ranks", "--", *python(program)) as run:
        until(lambda: queries_in(tmp_path / "ranks"))
        run.press_enter()
        assert run.finish()[0] == 0
    saved = {path.name: queries_in(path) for path in (tmp_path / "ranks").iterdir()}
    assert saved == {"rank-0.wgtrace": 1, "rank-1.wgtrace": 2}


def test_a_stream_gets_the_trace_at_the_end(tmp_path):
    done = save(tmp_path, "/dev/stdout", "Trace().add(GOOD, END)", encoding=None)
    assert whygrad("check", "-", input=done.stdout, encoding=None).returncode == 0


@pytest.mark.parametrize(
    ("path", "program"),
    [("/dev/full", "Trace().add(GOOD, END)"), ("out/run.wgtrace", "os.rmdir('out'); Trace().add(GOOD, END)")],
)
def test_a_failed_save_gives_status_2_and_the_report(path, program, tmp_path):
    (tmp_path / "out").mkdir()
    done = save(tmp_path, path, program)
    assert done.returncode == 2
    assert f"cannot write `{path}`" in done.stderr
    assert "loss" in done.stderr


def limit_files_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_a_disk_that_fills_up_keeps_the_earlier_trace_and_what_fitted(tmp_path):
    save(tmp_path, "run.wgtrace", "Trace().add(NAN, END)")
    earlier = (tmp_path / "run.wgtrace").read_bytes()
    program = """
        import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        Trace().add(GOOD, {"record": "notice", "message": os.urandom(300_000).hex()}, END)
    """
    done = save(tmp_path, "run.wgtrace", program, preexec_fn=limit_files_to(200_000))
    assert done.returncode == 2
    assert "cannot write `run-2.wgtrace`" in done.stderr
    assert (tmp_path / "run.wgtrace").read_bytes() == earlier
    assert queries_in(tmp_path / "run-2.wgtrace") == 1


def test_no_room_for_the_recorder_stops_before_the_job(tmp_path):
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    done = whygrad("run", "--", "echo", "ran", env=environment, preexec_fn=limit_files_to(100))
    assert (done.returncode, done.stdout) == (2, "")
    assert "set TMPDIR" in done.stderr
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("others", ["", "Trace(0).add(GOOD, END)"])
def test_a_process_that_could_write_nothing_is_unchecked(others, tmp_path):
    done = save(tmp_path, "saved", f"os.truncate(Trace(1).path, 0); {others}")
    assert done.returncode == 2
    assert "could not write its trace" in done.stderr
    assert whygrad("check", tmp_path / "saved").returncode == 2
