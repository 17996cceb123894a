"""Which frames count as the user's."""

from whygrad._core.frames import Frames
from whygrad._core.writer import TraceWriter


def test_a_command_stays_the_users_code_after_a_question_about_its_file(tmp_path, monkeypatch):
    monkeypatch.setenv("WHYGRAD_LIBRARY_CODE", __file__)
    frames = Frames(TraceWriter(str(tmp_path), {}))
    frames.is_user_file("<string>")  # as the check of a custom gradient asks
    namespace = {"__name__": "__main__", "frames": frames}
    exec("\nsite = frames.here().site", namespace)
    assert (namespace["site"].filename, namespace["site"].line) == ("<string>", 2)
