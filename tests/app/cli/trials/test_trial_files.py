"""A trial sees its own writes, and the user's files see none of them."""

import ctypes
import os
import sys

import pytest
from projects import LIBRARY, MENDED, job

sys.path.append(str(LIBRARY))
from file_operations import outcomes

SAVING = """
import shutil, sqlite3
who = "trial" if IS_TRIAL else "first"
def save():
    shutil.rmtree("out", ignore_errors=True)
    os.makedirs("out/deep")
    for name, mode in [("out/deep/last.tmp", "x"), ("log", "w"), ("history", "a"), (f"{who}.ckpt", "w")]:
        with open(name, mode) as file:
            file.write(who)
    os.replace("out/deep/last.tmp", "out/deep/last")
    assert open("out/deep/last").read() == who
    with sqlite3.connect("runs.db") as database:
        database.execute("create table if not exists runs (name)")
        database.execute("insert into runs values (?)", [who])
save()
say("saved")
"""


def assert_only_the_first_run_saved(project):
    assert "saved" in project.said_in_trials()
    for name, contents in project.files().items():
        assert name == "train.py" or b"trial" not in name.encode() + (contents or b""), name
    assert project.read("out/deep/last") == project.read("log") == "first"


@pytest.mark.parametrize(
    "rest",
    [
        {"each_step": "save()"},
        {"before": "import atexit; atexit.register(save)", "each_step": "assert step == 0 or not IS_TRIAL"},
        {"each_step": "if step == 1 and IS_TRIAL: break", "after": "save()"},
    ],
    ids=["within the steps", "after a crash", "at its own end"],
)
def test_what_the_first_run_saved_stays(project, rest):
    project.write("train.py", job(**rest | {"before": SAVING + rest.get("before", "")}))
    project.run("--diff")
    assert_only_the_first_run_saved(project)


def test_a_shell_wrapper_works_and_changes_nothing(project):
    project.write("train.py", job("assert open('out/copy/a').read().strip() == os.environ['WHO']"))
    wrapper = """
        set -e
        export WHO=${WHYGRAD_TRIAL:+trial}first
        rm -rf old; [ -d out ] && mv out old
        mkdir -p out/source; echo $WHO > out/source/a; cp -r out/source out/copy; touch stamp
        sed -i s/x/$WHO/ settings; echo $WHO >> settings
        printf '#!/bin/sh\\nexec $PYTHON train.py' > out/go; chmod +x out/go
        out/go > log 2>&1
    """
    project.write("settings", "x x\n")
    project.write("out/before", "")
    done = project.run("--diff", command=["bash", "-c", wrapper])
    assert MENDED in done.stdout, done.stderr
    assert project.read("settings") == "first x\nfirst\n"
    assert project.read("out/copy/a") == "first\n"
    assert os.listdir(project.folder / "old") == ["before"]


def test_random_changes_have_the_outcomes_that_they_have_on_the_disk(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    seeds = range(25)
    for seed in seeds:
        os.makedirs(f"data/{seed}")
        list(outcomes(f"data/{seed}", -seed - 1, 60))
    changing = f"""
    from file_operations import outcomes
    for seed in {seeds} if IS_TRIAL else ():
        say(*outcomes(f"data/{{seed}}", seed, 40))
    """
    project.write("train.py", job(changing))
    before = project.files()
    done = project.run("--diff")
    assert MENDED in done.stdout, done.stderr
    assert project.files() == before
    assert project.said_in_trials() == [" ".join(outcomes(f"data/{seed}", seed, 40)) for seed in seeds]


def test_temporary_files_sockets_and_new_code_work(project):
    using = """
    import ctypes, shutil, socket, tempfile
    folder = tempfile.mkdtemp(dir=".")
    with tempfile.TemporaryFile() as file:
        file.write(b"x")
    server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    server.bind(os.path.relpath(folder) + "/socket")
    server.listen()
    client.connect(server.getsockname())
    library = next(line.split()[-1] for line in open("/proc/self/maps") if "/libm." in line)
    ctypes.CDLL(shutil.copy(library, folder))
    say(os.environ.get("WANDB_MODE"), repr(sys.stdin.read() if IS_TRIAL else ""))
    """
    project.write("train.py", job(using))
    done = project.run("--diff")
    assert project.said_in_trials() == ["disabled ''"], done.stderr
    assert len(list(project.folder.glob("tmp*"))) == 1


def has_birth_times(folder):
    return os.popen(f"stat -c %W {folder}").read().strip() not in ("0", "-")


RESUMING = "start = int(open('out/step').read()) if os.path.exists('out/step') else 0"
CHECKPOINT = "with open('out/step', 'w') as file: file.write('5')"


@pytest.mark.parametrize("output", ["os.makedirs('out', exist_ok=True)", "os.makedirs('out')"])
def test_it_neither_resumes_from_the_first_run_nor_trips_over_its_folder(project, output):
    if not has_birth_times(project.folder):
        pytest.skip("this file system does not tell when a file was made")
    before = f"import time\n{output}\n{RESUMING}\ntime.sleep(0.05)"
    project.write("train.py", job(before, after=CHECKPOINT, steps="start, 5"))
    done = project.run("--fix")
    assert done.returncode == 0, done.stderr
    assert project.read("out/step") == "5"


def test_one_that_has_no_step_left_proves_nothing(project):
    project.write("out/step", "0")
    project.write("train.py", job(RESUMING, after=CHECKPOINT, steps="start, 5"))
    done = project.run("--fix")
    assert done.returncode == 1
    assert "the trial took no step" in done.stderr


def test_the_kernel_refuses_a_write_that_passes_the_overlay_by(project):
    create_ruleset, ask_version = 444, 1
    if ctypes.CDLL(None).syscall(create_ruleset, None, 0, ask_version) < 2:
        pytest.skip("this kernel has no Landlock")
    # A handle on the C library itself finds its own function, as a statically linked saver would.
    project.write(
        "train.py", job("import ctypes\nif IS_TRIAL: say(ctypes.CDLL('libc.so.6').unlink(b'kept'))")
    )
    project.write("kept", "first")
    project.run("--diff")
    assert (project.said_in_trials(), project.read("kept")) == (["-1"], "first")


def test_no_trial_starts_where_the_overlay_cannot_be_loaded(project):
    project.temporary = project.temporary.rename(project.temporary.with_name("with space"))
    project.environment["TMPDIR"] = str(project.temporary)
    project.write("train.py", job("say('began')"))
    done = project.run("--fix")
    assert (done.returncode, project.said_in_trials()) == (1, [])
    assert "set TMPDIR to a folder with no space" in done.stderr
