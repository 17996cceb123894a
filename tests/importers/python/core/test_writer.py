"""The trace writer's numbering, and its file on a disk that fills up."""

import resource
import signal

import pytest
from fake import records

from whygrad._core.events import Notice, Op, Value
from whygrad._core.writer import TraceWriter


def test_a_node_that_cannot_be_spelt_keeps_its_place_and_leaves_a_gap(tmp_path):
    writer = TraceWriter(str(tmp_path), "{}")
    writer.add_op(Op(object(), [], [Value(), Value()]))
    assert writer.add_op(Op("sum", [0], [Value()])) == (1, range(2, 3))
    writer.finish()
    assert [record["record"] for record in records(writer)] == ["node", "gap", "node", "end"]
    assert len(records(writer)[0]["outputs"]) == 2


@pytest.fixture
def room():
    """Sets how large a file may grow."""
    before, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    yield lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size or before[0], before[1]))
    resource.setrlimit(resource.RLIMIT_FSIZE, before)
    signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("room_again", [True, False])
def test_a_full_disk_loses_nothing_once_there_is_room_again(room_again, room, tmp_path):
    writer = TraceWriter(str(tmp_path), "{}")
    room(300)
    for number in range(100):
        writer.add(Notice(str(number)))
        writer.flush()
    if room_again:
        room(None)
    is_whole = writer.finish()
    room(None)
    assert is_whole == room_again
    if room_again:
        assert [record["message"] for record in records(writer, "notice")] == list(map(str, range(100)))
