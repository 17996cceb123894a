"""`whygrad check --diff` prints a patch that git and `patch` take."""

import json
import os
import subprocess

import pytest
from fixable import BROKEN, FIXED, SPELLINGS, save

from harness.command import ROOT, whygrad
from harness.terminal import Terminal

tools = pytest.mark.parametrize("tool", [("git", "apply"), ("patch", "-p1")], ids=lambda tool: tool[0])


def run_tool(command, folder, patch=b""):
    own_settings = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "PATH": os.environ["PATH"]}
    subprocess.run(command, input=patch, cwd=folder, env=own_settings, check=True)


def patch_of(*files, cwd, **options):
    done = whygrad("check", "--diff", *files, cwd=cwd, encoding=None, **options)
    assert done.returncode == 1, done.stderr
    return done.stdout


@tools
def test_the_patch_gives_the_bytes_that_fix_writes(tool, tmp_path):
    for name, spell in SPELLINGS.items():
        (tmp_path / name).write_bytes(spell(BROKEN))
    run_tool(tool, tmp_path, patch_of(*SPELLINGS, cwd=tmp_path))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        name: spell(FIXED) for name, spell in SPELLINGS.items()
    }


@tools
def test_any_name_survives_the_patch(tool, tmp_path):
    names = [
        "my model.py",
        "größe/模型.py",
        'a"b\\c.py',
        "tab\t.py",
        "x\n--- a/y",
        "end ",
        "\udce9.py",
        "b/a.py",
    ]
    files = [save(tmp_path / name) for name in names]
    run_tool(tool, tmp_path, patch_of(*files, cwd=tmp_path))
    assert [file.read_text("utf-8") for file in files] == [FIXED] * len(names)


@tools
@pytest.mark.parametrize(
    ("argument", "folder"),
    [
        ("model.py", "src"),
        ("link.py", ""),
        ("../lib/model.py", ""),
        ("../src/./model.py", "src"),
        ("src/model.py", ""),
    ],
)
def test_a_patch_from_a_subfolder_says_where_to_apply_it(tool, argument, folder, tmp_path):
    run_tool(("git", "init", "-q"), tmp_path)
    here = save(tmp_path / "src/model.py").parent
    save(here / "src/model.py")
    (here / "link.py").symlink_to(save(tmp_path / "lib/model.py"))
    patch = patch_of(argument, cwd=here)
    assert patch.startswith(f"# apply this in `{tmp_path}`".encode()) == (folder != "src")
    run_tool(tool, tmp_path / folder, patch)
    assert (here / argument).read_text("utf-8") == FIXED


def test_a_file_outside_any_repository_is_patched_in_its_folder(tmp_path):
    model = save(tmp_path / "model.py")
    run_tool(("git", "apply"), tmp_path, patch_of(model, cwd=ROOT))
    assert model.read_text("utf-8") == FIXED


def test_standard_input_gets_a_patch(tmp_path):
    model = save(tmp_path / "model.py")
    run_tool(("patch", model), tmp_path, patch_of("-", cwd=tmp_path, input=BROKEN.encode()))
    assert model.read_text("utf-8") == FIXED


def test_the_evidence_stands_above_the_patch_and_the_file_stays(tmp_path):
    model = save(tmp_path / "model.py")
    above = patch_of("model.py", cwd=tmp_path).decode().split("--- a/model.py\n")[0].splitlines()
    assert above[0].startswith("# model.py:5:24: error[stop-gradient]: `w` gets no gradient")
    assert above[1].startswith("#   fix: remove")
    assert above[2].startswith("#   proved: `w`: None before")
    assert len(above) == 3
    assert model.read_text("utf-8") == BROKEN


def test_a_report_goes_to_its_file_or_takes_the_place_of_the_patch(tmp_path):
    save(tmp_path / "model.py")
    plain = patch_of("model.py", cwd=tmp_path)
    assert patch_of("model.py", "--output", "report.json", cwd=tmp_path) == plain
    report = json.loads(patch_of("model.py", "--format", "json", cwd=tmp_path))
    assert report == json.loads((tmp_path / "report.json").read_bytes())
    assert report["findings"][0]["fix"]["proved"]


def test_what_has_no_fix_is_told_on_standard_error():
    done = whygrad("check", "--diff", "-", input=BROKEN.replace("tf.stop_gradient(w * 2)", "tf.ones(())"))
    assert (done.returncode, done.stdout) == (1, "")
    assert "not in the patch: <stdin>:" in done.stderr
    healthy = whygrad("check", "--diff", "-", input=FIXED)
    assert (healthy.returncode, healthy.stdout) == (0, "")


def test_an_edit_that_the_proof_rejects_is_told_with_the_reason():
    done = whygrad("check", "--diff", "-", input=BROKEN.replace("(w * 2)", "(w * 0)"))
    assert (done.returncode, done.stdout) == (1, "")
    assert "tried and rejected: remove `tf.stop_gradient` (" in done.stderr


def test_a_terminal_gets_colours_and_none_of_the_files_control_characters(tmp_path):
    model = tmp_path / "model.py"
    model.write_bytes(BROKEN.replace("naïve", "\x1b[2J\x07").encode("utf-16"))
    with Terminal("check", "--diff", model) as terminal:
        shown = terminal.read_to_end()
    assert '\x1b[1;32m+    name, h = "größe", w * 2  # ␛[2J␇\x1b[0m' in shown
    assert "\x1b[2J" not in shown
