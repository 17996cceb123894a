"""Runs each NAME.wg here in real Keras and keeps what it prints as NAME.txt: `python record.py`."""

import contextlib
from pathlib import Path

import keras

folder = Path(__file__).parent
common = folder / "common.wg"
for script in sorted(set(folder.glob("*.wg")) - {common}):
    keras.backend.clear_session()
    with script.with_suffix(".txt").open("w") as output, contextlib.redirect_stdout(output):
        exec(compile(common.read_text() + script.read_text(), script.name, "exec"), {})
