"""Which rank a process's trace gets from its environment."""

import json
import zlib
from pathlib import Path

import pytest

from whygrad._core.recording import Recording
from whygrad._core.settings import Settings


def config(kind, index, **cluster):
    return json.dumps({"cluster": cluster, "task": {"type": kind, "index": index}})


@pytest.mark.parametrize(
    ("text", "ranks"),
    [
        (config("worker", 1, worker=["a", "b"]), [1]),
        (config("chief", 0, chief=["a"], worker=["b"]), [0]),
        (config("worker", 0, chief=["a"], worker=["b"]), [1]),
        (config("ps", 0, ps=["a"], worker=["b"]), []),
        (config("worker", -3, worker=["a"]), []),
        ("{}", []),
        ("[", []),
    ],
)
def test_tf_config_gives_the_rank_even_if_the_program_sets_it(text, ranks, tmp_path, monkeypatch):
    recording = Recording(Settings(str(tmp_path)), "tensorflow", "test")
    monkeypatch.setenv("TF_CONFIG", text)
    recording.flush()
    recording.close()
    lines = zlib.decompress(Path(recording.writer.path).read_bytes(), 16 + zlib.MAX_WBITS).splitlines()
    assert [record["rank"] for record in map(json.loads, lines) if record.get("rank") is not None] == ranks
