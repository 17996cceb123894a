"""`whygrad gui` as a command: screenshots with and without a display, and bad arguments."""

import os
import struct
import subprocess

import pytest

from harness.command import BINARY


def gui(tmp_path, *arguments, before=(), **environment):
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    kept = {name: value for name, value in os.environ.items() if name not in displays}
    return subprocess.run(
        [*before, BINARY, "gui", *arguments],
        cwd=tmp_path,
        env=kept | {"XDG_CONFIG_HOME": str(tmp_path / "config")} | environment,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


def png_size(path):
    return struct.unpack(">II", path.read_bytes()[16:24])


def test_a_screenshot_needs_no_display_and_leaves_no_settings(tmp_path):
    result = gui(tmp_path, "numpy_loss", "--screenshot", "shot.png", "--theme", "dark", "--size", "1300x800")
    assert (result.returncode, result.stderr) == (0, "")
    assert png_size(tmp_path / "shot.png") == (1300, 800)
    assert not (tmp_path / "config").exists()


def test_two_inputs_are_compared(tmp_path):
    result = gui(tmp_path, "numpy_loss_fixed", "numpy_loss", "--screenshot", "shot.png")
    assert (result.returncode, result.stderr) == (0, "")
    assert png_size(tmp_path / "shot.png") == (1280, 720)


def test_the_window_opens_on_a_high_dpi_x_display(tmp_path):
    xvfb = ("xvfb-run", "--auto-servernum", "--server-args=-screen 0 2600x1600x24")
    result = gui(tmp_path, "--screenshot", "shot.png", "--size", "1300x800", before=xvfb, QT_SCALE_FACTOR="2")
    assert result.returncode == 0, result.stderr
    assert png_size(tmp_path / "shot.png") == (2600, 1600)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "there is no display"),
        (("missing.py", "--screenshot", "shot.png"), "missing.py"),
        (("--screenshot", "nowhere/shot.png"), "nowhere/shot.png"),
        (("--theme", "pink"), "light or dark"),
        (("--size", "big"), "1440x900"),
        (("numpy_loss", "--limit", "ops=2", "--screenshot", "shot.png"), "raise `--limit ops=N`"),
        (("--colour",), "colour"),
        (("numpy_loss", "missing.py", "--screenshot", "shot.png"), "missing.py"),
        (("a", "b", "c"), "compares two"),
    ],
)
def test_what_cannot_be_done_gets_a_message(tmp_path, arguments, message):
    result = gui(tmp_path, *arguments)
    assert result.returncode == 2
    assert message in result.stderr
