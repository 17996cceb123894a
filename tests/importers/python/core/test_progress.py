"""The file that tells a following window how far a run has come."""

import json
import time
from pathlib import Path

from fake import recording_in, records


def test_progress_is_written_only_on_request_and_never_grows(tmp_path, monkeypatch):
    now = 0.0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    recording = recording_in(tmp_path)

    def train(steps):
        nonlocal now
        for _ in range(steps):
            now += 1
            recording.review.saw_loss(None, recording.schedule.step, 0.5)
            recording.query_ended("line", kept=False)

    try:
        train(1000)
        progress = Path(f"{recording.writer.path}.progress")
        assert not progress.exists()
        progress.touch()
        train(1000)
        coverage, span = map(json.loads, progress.read_text().splitlines())
        assert (coverage["steps"], span["last"], span["loss"][:2]) == (2000, 1999, [0.5, 0.5])
        assert records(recording.writer, "history")[-1]["last"] == span["first"] - 1
        assert sum(each["first"] >= 1000 for each in records(recording.writer, "history")[1:]) <= 16
    finally:
        recording.close()
