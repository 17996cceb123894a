"""The trace writer's numbering."""

import json
import zlib
from pathlib import Path

from whygrad._core.writer import TraceWriter


def test_a_node_that_cannot_be_encoded_keeps_its_place_and_its_outputs(tmp_path):
    writer = TraceWriter(str(tmp_path), {})
    writer.add_node({"op": object(), "outputs": [{}, {}]})
    assert writer.add_node({"op": "sum", "outputs": [{}]}) == (1, range(2, 3))
    writer.finish()
    text = zlib.decompress(Path(writer.path).read_bytes(), 16 + zlib.MAX_WBITS)
    _, *records = map(json.loads, text.splitlines())
    assert [record["record"] for record in records] == ["node", "notice", "node", "end"]
    assert len(records[0]["outputs"]) == 2
