"""Fixes are made on the text that ran, and a trial runs the edited text however the job loads it."""

import gzip
import py_compile
import sys

import pytest
from projects import CUT, MENDED, PRELUDE, job

PYTHON = sys.executable
MODEL = f"def forward(w, v):\n    return {CUT}\n"


def importing_job(before=""):
    return job(before + "\nfrom model import forward", loss="forward(w, v)")


def test_fix_writes_a_proved_edit_after_one_announced_trial(project):
    project.write("train.py", job())
    done = project.run("--fix")
    assert done.returncode == 0, done.stderr
    assert project.read("train.py") == job(loss=MENDED)
    assert "whygrad: trial 1, of 3 steps: remove `detach`" in done.stderr
    assert "trial 2" not in done.stderr
    assert "`w`: None before, norm 3" in done.stderr


def test_diff_leaves_standard_output_to_the_patch_and_keeps_a_trials_output_back(project):
    source = job(
        "print('trial' if IS_TRIAL else 'first', 'speaks', repr(sys.stdin.read() if IS_TRIAL else ''))"
    )
    project.write("train.py", source)
    done = project.run("--diff")
    assert done.returncode == 1
    assert f"+    loss = {MENDED}\n" in done.stdout
    assert "first speaks" in done.stderr
    assert "first speaks" not in done.stdout
    assert "trial speaks" not in done.stdout + done.stderr
    assert project.read("train.py") == source


def test_plain_run_only_suggests_and_a_healthy_job_has_no_trial(project):
    project.write("train.py", job("say('began')"))
    (fix,) = project.fixes("run", "--", PYTHON, "train.py")
    assert not fix["proved"]
    project.write("train.py", job("say('began')", loss=MENDED))
    assert project.run("--fix").returncode == 0
    assert project.said_in_trials() == []


SPAWNING = """\
import multiprocessing
def work():
    import train
if __name__ == "__main__":
    worker = multiprocessing.get_context("spawn").Process(target=work)
    worker.start()
    worker.join()
"""
LAUNCHERS = {
    "script": "$PYTHON train.py",
    "module": "$PYTHON -m train",
    "shebang": "./train.py",
    "runpy": """$PYTHON -c 'import runpy; runpy.run_path("train.py", run_name="__main__")'""",
    "spawned worker": "$PYTHON spawning.py",
    "another folder": "mkdir -p sub; cd sub; $PYTHON ../train.py",
    "own preload": "export LD_PRELOAD=; env -u LD_PRELOAD $PYTHON train.py",
    "pytest": "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $PYTHON -m pytest -s train.py; true",
}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_the_edit_is_loaded_and_nothing_else_differs(project, launcher):
    look = f"""
    import linecache
    say(__name__, __file__, sys.argv, sys.path[0], os.getcwd())
    say(any(line.strip() == "loss = {MENDED}" for line in linecache.getlines(__file__)))
    """
    project.write("train.py", f"#!{PYTHON}\n" + job(look)).chmod(0o755)
    project.write("spawning.py", SPAWNING)
    done = project.run("--fix", command=["sh", "-c", LAUNCHERS[launcher]])
    assert done.returncode == 0, done.stderr
    assert CUT not in project.read("train.py")
    (_, first), _, (_, trial), (_, sees_edit) = (project.hear(0) for _ in range(4))
    assert (trial, sees_edit) == (first, "True")


def test_compiled_code_is_neither_used_nor_left_behind(project):
    project.write("train.py", importing_job())
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(project.write("model.py", MODEL), invalidation_mode=unchecked)
    before = project.files()
    assert f"+    return {MENDED}\n" in project.run("--diff").stdout
    assert project.files() == before


def test_a_file_is_found_though_the_job_changes_folder_or_is_reached_by_a_link(project):
    project.write("real/model.py", MODEL)
    (project.folder / "model.py").symlink_to("real/model.py")
    project.write("train.py", importing_job("os.chdir('/')"))
    assert project.run("--fix").returncode == 0
    assert MENDED in project.read("real/model.py")
    assert (project.folder / "model.py").is_symlink()


def test_a_file_whose_last_op_the_edit_removes_still_counts_as_loaded(project):
    project.write("model.py", "def through(w):\n    return w.detach()\n")
    project.write("train.py", job("from model import through", loss="through(w) * v"))
    done = project.run("--fix")
    assert project.read("model.py") == "def through(w):\n    return w\n", done.stderr


def test_an_edit_that_the_trial_did_not_load_proves_nothing(project):
    project.write("model.py", MODEL)
    project.write("other/model.py", MODEL.replace(CUT, MENDED))
    project.write("train.py", importing_job("sys.path[:0] = ['other'] * IS_TRIAL"))
    done = project.run("--fix")
    assert done.returncode == 1
    assert "the trial did not load the edited `model.py`" in done.stderr
    assert project.read("model.py") == MODEL


def test_a_script_that_is_edited_meanwhile_is_tried_as_it_ran_and_not_written(project):
    source = job(after="with open(__file__, 'a') as file: file.write('# later\\n')")
    project.write("train.py", source)
    done = project.run("--fix")
    assert "trial 1" in done.stderr
    assert (done.returncode, project.read("train.py")) == (2, source + "# later\n")


def test_a_module_that_changes_between_its_import_and_its_first_op_is_refused(project):
    project.write("model.py", MODEL)
    edit = "import model\nwith open('model.py', 'a') as file: file.write('# later\\n')"
    project.write("train.py", importing_job(edit))
    done = project.run("--fix")
    assert done.returncode == 2
    assert "`model.py` changed while the job ran" in done.stderr
    assert "trial 1" not in done.stderr


@pytest.mark.parametrize("folder", ["env/site-packages", "cache/modules/transformers_modules/name"])
def test_installed_code_is_never_offered(project, folder):
    project.write(f"{folder}/model.py", MODEL)
    project.write("train.py", importing_job(f"sys.path.append(os.path.abspath('{folder}'))"))
    project.environment["WHYGRAD_USER_CODE"] = str(project.folder / folder)
    assert project.fixes("run", "--diff", "--", PYTHON, "train.py") == [None]


def test_the_text_of_a_command_is_never_offered(project):
    assert project.fixes("run", "--diff", "--", PYTHON, "-c", job()) == [None]


def test_a_saved_trace_holds_no_more_and_suggests_only_in_a_file_that_agrees(project):
    source = job("unquoted = 1").replace('("w", 2.0),', '("wé", 2.0),').replace(CUT, CUT + "  # why")
    project.write("train.py", source)
    project.run("--diff", "--save", "run.wgtrace")
    text = gzip.decompress((project.folder / "run.wgtrace").read_bytes()).decode()
    assert "unquoted" not in text
    assert str(project.folder) not in text

    (fix,) = project.fixes("check", "run.wgtrace")
    assert not fix["proved"]
    for other in (source.replace("2.0", "2.5"), source.replace("* v", "+ v"), "\n" + source, PRELUDE):
        project.write("train.py", other)
        assert project.fixes("check", "run.wgtrace") == [None]


def test_a_wrong_edit_is_rejected(project):
    source = job("zero = __import__('toy').Number('zeros', 0.0, {})", loss="w.detach() * zero * v")
    project.write("train.py", source)
    done = project.run("--fix")
    assert "trial 1" in done.stderr
    assert (done.returncode, project.read("train.py")) == (1, source)


def test_the_proofs_of_a_job_that_ran_before_are_kept_and_its_first_run_is_a_trial_too(project):
    project.write("train.py", job("open('log', 'w').write('new')", steps=100))
    project.write("log", "old")
    (proofs := project.temporary / "proofs").mkdir()
    done = project.run("--diff", "--stop-after", 4, "--proofs", proofs)
    assert MENDED in done.stdout, done.stderr
    assert project.read("log") == "old"
    (trace,) = proofs.glob("*.wgtrace")
    assert project.whygrad("check", trace).returncode == 0
