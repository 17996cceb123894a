"""A framework with no tensors, for the parts of a recorder that need none."""

import json
import zlib
from pathlib import Path

from whygrad._core.recording import Recording
from whygrad._core.settings import Settings


class Framework:
    dialect, producer, folders = "pytorch", "test", ()

    def value_of(self, anything):
        return None

    def is_waiting(self):
        return False

    def rank(self):
        return None

    def message_of(self, error):
        return str(error)

    def fault_of(self, error):
        return None


def recording_in(folder, **settings):
    return Recording(Settings(str(folder), **settings), Framework())


def records(writer, kind=None):
    text = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(Path(writer.path).read_bytes())
    _, *found = map(json.loads, text.splitlines())
    return [record for record in found if kind in (None, record["record"])]
