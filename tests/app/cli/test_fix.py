"""`whygrad check --fix` changes what the edits say, in one step, and nothing else."""

import collections
import contextlib
import os
import re
import resource
import shutil
import signal
import subprocess

import pytest
from fixable import BROKEN, FIXED, SPELLINGS, save

from harness.command import BINARY, ROOT, whygrad


@pytest.fixture
def model(tmp_path):
    return save(tmp_path / "project" / "model.py")


def fix(*arguments, **options):
    return whygrad("check", "--fix", *arguments, **options)


def fix_under(command, *files):
    return subprocess.run(
        [*command, BINARY, "check", "--fix", *files], capture_output=True, encoding="utf-8", check=False
    )


def contents(folder):
    return {path.name: path.read_text("utf-8") for path in folder.iterdir()}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_byte_outside_the_edit_stays(spelling, model):
    model.write_bytes(SPELLINGS[spelling](BROKEN))
    assert fix(model).returncode == 0
    assert model.read_bytes() == SPELLINGS[spelling](FIXED)
    once = model.stat().st_ino
    assert fix(model).returncode == 0
    assert model.stat().st_ino == once, "a healthy file was written"


@pytest.mark.parametrize("spelling", sorted(set(SPELLINGS) - {"prompts"}))
def test_a_new_line_is_spelt_like_the_others(spelling, model):
    broken = FIXED.replace("tf.Variable", "tf.constant")
    model.write_bytes(SPELLINGS[spelling](broken))
    fixed = broken.replace("tape:\n", "tape:\n    tape.watch(w)\n")
    assert fix(model).returncode == 0
    assert model.read_bytes() == SPELLINGS[spelling](fixed)


@pytest.mark.parametrize("start", ["%time h = ", "h = %time "])
def test_code_behind_a_magic_is_fixed(start, model):
    save(model, BROKEN.replace('name, h = "größe", ', start))
    assert fix(model).returncode == 0
    assert model.read_text("utf-8") == FIXED.replace('name, h = "größe", ', start)


def test_the_status_is_that_of_what_is_left(model):
    unused = "v = tf.Variable(1.0)\nwith tf.GradientTape() as tape:\n    y = w * w\ntape.gradient(y, v)\n"
    save(model, BROKEN + unused)
    assert fix(model).returncode == 1
    assert model.read_text("utf-8") == FIXED + unused


def test_an_unreadable_input_does_not_hold_up_the_others(model):
    assert fix("missing.py", model).returncode == 2
    assert model.read_text("utf-8") == FIXED


def test_permissions_owner_and_attributes_stay(model):
    owner = (1234, 5678) if os.getuid() == 0 else (os.getuid(), os.getgid())
    os.chown(model, *owner)
    model.chmod(0o2751)
    with contextlib.suppress(OSError):  # not every file system has them
        os.setxattr(model, "user.origin", b"a\0b")
    before = {name: os.getxattr(model, name) for name in os.listxattr(model)}
    assert fix(model).returncode == 0
    status = model.stat()
    assert (status.st_mode & 0o7777, status.st_uid, status.st_gid) == (0o2751, *owner)
    assert {name: os.getxattr(model, name) for name in os.listxattr(model)} == before
    assert contents(model.parent) == {"model.py": FIXED}


def test_a_symbolic_link_is_followed_and_a_file_named_twice_is_fixed_once(model, tmp_path):
    link = tmp_path / "link.py"
    link.symlink_to("project/model.py")
    assert fix(link, model, model).returncode == 0
    assert link.is_symlink()
    assert model.read_text("utf-8") == FIXED


def test_other_hard_links_keep_the_old_text(model):
    (model.parent / "backup.py").hardlink_to(model)
    assert "other hard links" in fix(model).stderr
    assert contents(model.parent) == {"model.py": FIXED, "backup.py": BROKEN}


def test_one_read_only_file_keeps_all_from_being_written(model):
    locked = save(model.parent / "locked.py")
    locked.chmod(0o444)
    done = fix(model, locked)
    assert done.returncode == 2
    assert "locked.py` is read-only" in done.stderr
    assert "error[stop-gradient]" in done.stdout
    assert contents(model.parent) == {"model.py": BROKEN, "locked.py": BROKEN}


def test_a_read_only_folder_is_refused(model):
    model.parent.chmod(0o555)
    done = fix_under(["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else [], model)
    model.parent.chmod(0o755)
    assert done.returncode == 2
    assert "its folder is read-only" in done.stderr
    assert contents(model.parent) == {"model.py": BROKEN}


def test_a_full_disk_leaves_every_file_as_it_was(model):
    large = BROKEN + "#" * 2000
    files = (model, save(model.parent / "large.py", large))
    done = fix(*files, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert done.returncode == 2
    assert "cannot write" in done.stderr
    assert contents(model.parent) == {"model.py": BROKEN, "large.py": large}


def calls_from_the_first_write(model, log):
    """Each system call on files from the first that opens one for writing, as `strace` addresses it."""
    done = fix_under(["strace", "-o", log, "-e", "trace=%file,%desc", "-e", "signal=none"], model)
    if "ptrace" in done.stderr.lower():
        pytest.skip("this system lets no process trace another")
    counts, calls = collections.Counter(), []
    for name, arguments in re.findall(r"^(\w+)\((.*)", log.read_text(), re.MULTILINE):
        counts[name] += 1
        if name != "mmap" and (calls or re.search("O_WRONLY|O_RDWR", arguments)):
            calls.append((name, counts[name]))
    return calls


def test_a_kill_at_any_system_call_leaves_the_old_file_or_the_new_one(model, tmp_path):
    log = tmp_path / "calls.txt"

    def left_after(sent, name, number):
        shutil.rmtree(model.parent)
        save(model)
        done = fix_under(["strace", "-o", log, "-e", f"inject={name}:signal={sent}:when={number}"], model)
        assert done.returncode == -sent, (name, number)
        return contents(model.parent)

    left = {call: left_after(signal.SIGKILL, *call) for call in calls_from_the_first_write(model, log)}
    assert {files["model.py"] for files in left.values()} == {BROKEN, FIXED}
    if ("linkat", 1) in left:  # the file system has unnamed files
        assert all(
            len(files) == 1 or name.startswith(("link", "rename")) for (name, _), files in left.items()
        )
        assert left_after(signal.SIGTERM, "linkat", 1) == {"model.py": FIXED}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-"], "cannot write to standard input"),
        (["/dev/null"], "is no file that `--fix` could write"),
        (["model.py", "--diff"], "exclude each other"),
        (["model.py", "--format", "text", "--output", "./model.py"], "would overwrite an input"),
    ],
)
def test_what_cannot_work_is_refused_at_once(arguments, words, model):
    done = fix(*arguments, cwd=model.parent, input=BROKEN)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert contents(model.parent) == {"model.py": BROKEN}


def test_a_saved_trace_fixes_nothing_and_says_what_would(model):
    whygrad("check", "model.py", "--save", "run.wgtrace", cwd=model.parent)
    done = fix("run.wgtrace", cwd=model.parent)
    assert done.returncode == 1
    assert "cannot be run again" in done.stderr
    assert model.read_text("utf-8") == BROKEN


def test_a_model_in_json_gets_no_edits(tmp_path):
    text = (ROOT / "samples/spam_filter.json").read_text("utf-8")
    done = fix(save(tmp_path / "model.json", text))
    assert done.returncode == 1
    assert "is not Python code" in done.stderr
    assert contents(tmp_path) == {"model.json": text}
