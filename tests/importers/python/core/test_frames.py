"""Which frames count as the user's."""

import json
import os

import pytest

from whygrad._core import frames as frames_module
from whygrad._core.frames import Frames
from whygrad._core.privacy import Secrets
from whygrad._core.writer import TraceWriter


def test_a_command_stays_the_users_code_after_a_question_about_its_file(tmp_path, monkeypatch):
    monkeypatch.setenv("WHYGRAD_LIBRARY_CODE", __file__)
    frames = Frames(TraceWriter(str(tmp_path), "{}"), Secrets())
    frames.is_user_file("<string>")  # as the check of a custom gradient asks
    namespace = {"__name__": "__main__", "frames": frames}
    exec("\nsite = frames.here().site", namespace)
    assert (namespace["site"].filename, namespace["site"].line) == ("<string>", 2)


@pytest.mark.parametrize("wide", ["/", "/env/site-packages"])
def test_a_wide_setting_never_takes_in_python_the_framework_or_the_recorder(wide, tmp_path, monkeypatch):
    monkeypatch.setenv("WHYGRAD_USER_CODE", os.pathsep.join([wide, "/env/site-packages/torch/mine"]))
    frames = Frames(TraceWriter(str(tmp_path), "{}"), Secrets(), ["/env/site-packages/torch"])
    for library in (json.__file__, frames_module.__file__, "/env/site-packages/torch/nn.py"):
        assert not frames.is_user_file(library)
    assert frames.is_user_file("/env/site-packages/model/layers.py")
    assert frames.is_user_file("/env/site-packages/torch/mine/layers.py")
