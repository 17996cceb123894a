"""Each way of installing gives a program that works far from the checkout and its build folder."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from harness.command import BINARY, ROOT, interpreter, whygrad

BUILD = BINARY.parent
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


def assert_works(program, folder):
    """It checks a sample and records a script, and names no file of the checkout."""
    clean = {"PATH": os.defpath, "HOME": str(folder)}
    (folder / "model.py").write_text(output_of(program, "samples", "numpy_loss", cwd=folder, env=clean))
    assert "error[left-framework]" in output_of(program, "check", "model.py", expect=1, cwd=folder, env=clean)
    (folder / "train.py").write_text(DETACHED)
    recorded = output_of(
        program, "run", "--", interpreter("torch"), "train.py", expect=1, cwd=folder, env=clean
    )
    assert "error[stop-gradient]" in recorded
    assert f"{ROOT}/".encode() not in program.read_bytes()
    libraries = output_of("ldd", program)
    assert "Qt" not in libraries and "not found" not in libraries


def test_cmake_install(tmp_path):
    prefix = tmp_path / "prefix"
    output_of("cmake", "--install", BUILD, "--prefix", prefix)
    assert_works(prefix / "bin/whygrad", tmp_path)
    assert "--fail-on" in output_of("man", "--local-file", prefix / "share/man/man1/whygrad.1")
    output_of(prefix / "bin/whygrad", "gui", "model.py", "--screenshot", "window.png", cwd=tmp_path)
    assert (tmp_path / "window.png").read_bytes().startswith(b"\x89PNG")


def test_debian_packages(tmp_path):
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path / "packages", cwd=BUILD)
    (command,) = tmp_path.glob("packages/whygrad_*.deb")
    (window,) = tmp_path.glob("packages/whygrad-gui_*.deb")
    needs = output_of("dpkg-deb", "--field", command, "Depends")
    assert (
        all(library in needs for library in ("libopenblas", "libgvc", "libpangocairo")) and "qt" not in needs
    )
    assert "libqt6widgets6" in output_of("dpkg-deb", "--field", window, "Depends")
    assert "applications/whygrad.desktop" in output_of("dpkg-deb", "--contents", window)
    output_of("dpkg-deb", "--extract", command, tmp_path / "root")
    assert_works(tmp_path / "root/usr/bin/whygrad", tmp_path)


@pytest.fixture
def wheel_build():
    """A build folder beside the usual one, so that ccache already has every object."""
    folder = ROOT / "build-wheel"
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


def test_wheel(tmp_path, wheel_build):
    settings = [f"-Cbuild-dir={wheel_build}", "-Ccmake.define.WHYGRAD_WERROR=ON"]
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    compiler = re.search(r"CMAKE_CXX_COMPILER:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    command = ["wheel", "--no-build-isolation", "--no-index", "--wheel-dir", tmp_path, *settings, ROOT]
    output_of(*pip, *command, env=os.environ | {"CXX": compiler})
    shutil.rmtree(wheel_build)

    environment = tmp_path / "environment"
    output_of(interpreter("torch"), "-m", "venv", "--without-pip", "--system-site-packages", environment)
    python = environment / "bin/python"
    output_of(*pip, "--python", python, "install", "--no-index", *tmp_path.glob("*.whl"))
    assert_works(environment / "bin/whygrad", tmp_path)

    indented = DETACHED.replace("\n", "\n    ")
    program = f"import whygrad\nwith whygrad.record() as run:{indented}\nprint(run.findings[0].rule)"
    (tmp_path / "in_code.py").write_text(program)
    assert "stop-gradient" in output_of(python, "in_code.py", cwd=tmp_path, env={"PATH": os.defpath})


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
