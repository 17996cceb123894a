"""Each way of installing gives a program that works once its sources and its build folder are deleted.

Each builds a copy of the checkout with the flags of the usual build, so ccache already has every object.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig

import pytest

from harness.command import BINARY, ROOT, interpreter, whygrad

COMPILER = re.search(r"CMAKE_CXX_COMPILER:\w+=(.*)", (BINARY.parent / "CMakeCache.txt").read_text())[1]
WITH_COMPILER = os.environ | {"CXX": COMPILER}
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir"]
PIP_BUILD_OPTIONS = [
    "--no-index",
    "--no-build-isolation",
    "-Cbuild-dir=build",
    "-Ccmake.define.WHYGRAD_WERROR=ON",
    "-Ccmake.define.CMAKE_DISABLE_FIND_PACKAGE_Qt6=ON",
]
DETACHED = """
import torch
w = torch.ones(2, requires_grad=True)
v = torch.ones(2, requires_grad=True)
(w.detach() * v).sum().backward()
"""


def output_of(*command, expect=0, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, encoding="utf-8", check=False, **options
    )
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout + done.stderr


def copy_of_checkout(folder):
    unneeded = shutil.ignore_patterns(".*", "build", "build-*", "tests", "__pycache__")
    return shutil.copytree(ROOT, folder / "checkout", ignore=unneeded)


def assert_works(program, folder):
    """It checks a sample, paints it, records a script and opens a saved model, all without Qt."""
    apart = {"cwd": folder, "env": {"PATH": os.defpath, "HOME": str(folder)}}
    (folder / "model.py").write_text(output_of(program, "samples", "numpy_loss", **apart))
    assert "error[left-framework]" in output_of(program, "check", "model.py", expect=1, **apart)
    output_of(program, "check", "model.py", "--output", "flow.png", expect=1, **apart)
    assert (folder / "flow.png").read_bytes().startswith(b"\x89PNG")

    (folder / "train.py").write_text(DETACHED)
    recorded = output_of(program, "run", "--", interpreter("torch"), "train.py", expect=1, **apart)
    assert "error[stop-gradient]" in recorded
    assert not re.search("Qt|libhdf5|libzip", output_of("ldd", program))

    saved = ROOT / "tests/importers/keras/archive/dead_relu.keras"
    assert "zero-gradient" in output_of(program, "check", saved, expect=1, **apart)


def assert_records_in_code(python, folder, **environment):
    indented = DETACHED.replace("\n", "\n    ")
    program = f"import whygrad\nwith whygrad.record() as run:{indented}\nprint(run.findings[0].rule)"
    (folder / "in_code.py").write_text(program)
    assert "stop-gradient" in output_of(
        python, "in_code.py", cwd=folder, env={"PATH": os.defpath, **environment}
    )


def assert_opens_window(program, folder):
    output_of(program, "gui", "numpy_loss", "--screenshot", "window.png", cwd=folder)
    assert (folder / "window.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Holds `prefix` and `packages`, and no longer what they were made from."""
    folder = tmp_path_factory.mktemp("built")
    checkout = copy_of_checkout(folder)
    output_of("cmake", "--preset", "release", "-DWHYGRAD_TESTS=OFF", cwd=checkout, env=WITH_COMPILER)
    output_of("cmake", "--build", "build", cwd=checkout)
    output_of("cmake", "--install", "build", "--prefix", folder / "prefix", cwd=checkout)
    output_of("cpack", "--config", "build/CPackConfig.cmake", "-B", folder / "packages", cwd=checkout)
    shutil.rmtree(checkout)
    return folder


def test_cmake_install(built, tmp_path):
    prefix = built / "prefix"
    assert_works(prefix / "bin/whygrad", tmp_path)
    assert_opens_window(prefix / "bin/whygrad", tmp_path)
    for page, option in [("whygrad", "--fail-on"), ("whygrad-gui", "--screenshot")]:
        assert option in output_of("man", "--manpath", prefix / "share/man", page)


def test_debian_packages(built, tmp_path):
    (command,) = built.glob("packages/whygrad_*.deb")
    (window,) = built.glob("packages/whygrad-gui_*.deb")
    needs = output_of("dpkg-deb", "--field", command, "Depends")
    assert all(
        library in needs for library in ("libopenblas", "libgvc", "libpangocairo", "libzip", "libhdf5")
    )
    assert "qt" not in needs
    assert "libqt6widgets6" in output_of("dpkg-deb", "--field", window, "Depends")

    usr = tmp_path / "root/usr"
    output_of("dpkg-deb", "--extract", command, usr.parent)
    assert (usr / "share/bash-completion/completions/whygrad").is_file()
    assert_works(usr / "bin/whygrad", tmp_path)
    modules = usr / "lib/python3/dist-packages"
    assert_records_in_code(interpreter("torch"), tmp_path, PATH=str(usr / "bin"), PYTHONPATH=str(modules))

    output_of("dpkg-deb", "--extract", window, usr.parent)
    entry = (usr / "share/applications/whygrad.desktop").read_text()
    assert (usr / "bin" / re.search(r"Exec=(\S+)", entry)[1]).is_file()
    assert list(usr.glob("share/icons/*/*/apps/" + re.search(r"Icon=(\S+)", entry)[1] + ".svg"))
    assert_opens_window(usr / "bin/whygrad", tmp_path)


@pytest.fixture
def python(tmp_path):
    """The interpreter of a new environment that has PyTorch."""
    environment = tmp_path / "environment"
    output_of(interpreter("torch"), "-m", "venv", "--without-pip", "--system-site-packages", environment)
    return environment / "bin/python"


def test_wheel(python, tmp_path):
    checkout = copy_of_checkout(tmp_path)
    output_of(*PIP, "wheel", *PIP_BUILD_OPTIONS, "--wheel-dir", tmp_path, checkout, env=WITH_COMPILER)
    shutil.rmtree(checkout)
    output_of(*PIP, "--python", python, "install", "--no-index", *tmp_path.glob("*.whl"))
    assert_works(python.with_name("whygrad"), tmp_path)
    assert_records_in_code(python, tmp_path)


def test_git_url(python, tmp_path):
    checkout = copy_of_checkout(tmp_path)
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "--message=Copy"]):
        output_of(*git, *step)
    # Without a registry, the build backend is borrowed from the environment that runs the tests.
    backend = {"PYTHONPATH": sysconfig.get_path("purelib")}
    url = f"git+{checkout.as_uri()}"
    output_of(*PIP, "--python", python, "install", *PIP_BUILD_OPTIONS, url, env=WITH_COMPILER | backend)
    shutil.rmtree(checkout)
    assert_works(python.with_name("whygrad"), tmp_path)
    assert_records_in_code(python, tmp_path)


def test_the_manual_page_has_every_option():
    page = (ROOT / "app/cli/whygrad.1").read_text().replace("\\-", "-")
    options = set(
        re.findall(
            r"\n +(?:-\w,)?(--[a-z-]+)", whygrad("check", "--help").stdout + whygrad("run", "--help").stdout
        )
    )
    assert len(options) > 10
    assert [option for option in options - {"--help"} if option not in page] == []


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ch", "check"),
        ("check --fail", "--fail-on"),
        ("explain left", "left-framework"),
        ("samples numpy_l", "numpy_loss"),
    ],
)
def test_completion(typed, offered):
    script = f"""
        source app/cli/completion.bash
        COMP_WORDS=("$0" {typed}); COMP_CWORD={len(typed.split())}
        _whygrad; echo "${{COMPREPLY[@]}}"
    """
    assert offered in output_of("bash", "-c", script, BINARY, cwd=ROOT)
