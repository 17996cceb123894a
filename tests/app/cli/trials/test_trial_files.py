"""A trial sees its own writes, and the user's files see none of them."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest
from projects import LIBRARY, MENDED, job

from harness.command import BINARY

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
    before = project.files(), project.attributes()
    done = project.run("--diff")
    assert MENDED in done.stdout, done.stderr
    assert (project.files(), project.attributes()) == before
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


def test_no_descriptor_leads_to_a_real_file(project):
    changing = """
    os.write(3, b"trial" if IS_TRIAL else b"first")
    say(os.read(4, 100))
    for name in ("data", "data/kept") if IS_TRIAL else ():
        opened = os.open(name, os.O_RDONLY)
        os.fchmod(opened, 0o700), os.utime(opened, (1, 1)), os.fchown(opened, -1, os.getgid())
    assert not IS_TRIAL or os.stat("data/kept").st_mtime == 1
    """
    project.write("train.py", job(changing))
    project.write("data/kept", "input")
    before = project.attributes()
    command = ["sh", "-c", '"$0" run --diff -- $PYTHON train.py 3>> ../log 4< data/kept', BINARY]
    done = subprocess.run(
        command, cwd=project.folder, env=project.environment, capture_output=True, text=True, check=False
    )
    assert MENDED in done.stdout, done.stderr
    assert project.said_in_trials() == ["b'input'"]
    assert project.read("../log") == "first"
    assert project.attributes() == before


def write_large_files(project):
    project.environment["WHYGRAD_TRIAL_MEGABYTES"] = "1"
    project.write("large", "x" * (3 << 20))
    with project.write("sparse", "start").open("r+b") as file:
        file.seek(1 << 33)
        file.write(b"end")


def test_large_files_are_rotated_and_mapped_without_being_copied_whole(project):
    write_large_files(project)
    using = """
    import mmap
    if IS_TRIAL:
        os.replace("large", "previous")
        open("large", "w").close()
        os.utime("sparse")
        mapped = mmap.mmap(os.open("sparse", os.O_RDWR), 0)
        mapped[:1] = b"S"
        say(sorted(os.listdir()), len(open("previous").read()), mapped[:6], mapped[-4:])
    """
    project.write("train.py", job(using))
    before = project.attributes()
    done = project.run("--diff")
    seen = ["large", "previous", "sparse", "train.py"], 3 << 20, b"Start\0", b"\0end"
    assert project.said_in_trials() == [" ".join(map(str, seen))], done.stderr
    assert project.attributes() == before


def test_a_file_that_is_too_large_to_copy_is_named(project):
    write_large_files(project)
    source = job("open('large', 'r+')")
    project.write("train.py", source)
    done = project.run("--fix")
    if done.returncode == 0:
        pytest.skip("this file system copies a file by sharing its blocks")
    assert "large` for writing, and it is too large for a trial to copy" in done.stderr
    assert (done.returncode, project.read("train.py")) == (1, source)


def test_it_leaves_shared_memory_as_it_found_it(project):
    using = """
    import _multiprocessing, _posixshmem
    name = os.environ["LISTENER"]
    if IS_TRIAL:
        short = os.path.basename(name)
        os.write(_posixshmem.shm_open(f"/{short}-segment", os.O_CREAT | os.O_RDWR), b"shared")
        lock = _multiprocessing.SemLock(1, 1, 1, f"/{short}-lock", False)
        with open(f"{name}-segment", "a") as file:
            file.write(" by name")
        say(os.read(_posixshmem.shm_open(f"/{short}-segment", os.O_RDONLY), 100))
        with open(f"{name}-new", "w") as new, open(f"{name}-kept", "a") as kept:
            new.write("new"), kept.write("more")
        os.replace(f"{name}-new", f"{name}-kept")
        say(open(f"{name}-kept").read())
    """
    project.write("train.py", job(using))
    name = Path(project.environment["LISTENER"])
    kept = Path(f"{name}-kept")
    kept.write_text("first")
    done = project.run("--diff")
    left = {path: path.read_text("latin-1") for path in name.parent.glob(f"*{name.name}-*")}
    for path in left:
        path.unlink()
    assert project.said_in_trials() == ["b'shared by name'", "new"], done.stderr
    assert left == {kept: "first"}


def has_birth_times(folder):
    return os.popen(f"stat -c %W {folder}").read().strip() not in ("0", "-")


RESUMING = "start = int(open('out/step').read()) if os.path.exists('out/step') else 0"
CHECKPOINT = "with open('out/step', 'w') as file: file.write('5')"


@pytest.mark.parametrize("output", ["os.makedirs('out', exist_ok=True)", "os.makedirs('out')", "# linked"])
def test_it_neither_resumes_from_the_first_run_nor_trips_over_its_folder(project, output):
    if not has_birth_times(project.folder):
        pytest.skip("this file system does not tell when a file was made")
    if "linked" in output:
        (elsewhere := project.folder.with_name("elsewhere")).mkdir()
        (project.folder / "out").symlink_to(elsewhere)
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
