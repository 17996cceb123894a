"""What a trial's Python adds to the library that sends its writes to scratch copies (`app/overlay`)."""

from __future__ import annotations

import os
from types import ModuleType
from typing import Any

from .imports import when_imported


def enter_overlay(own_folder: str) -> None:
    """Ends a process that the library is not in. The overlay leaves `own_folder` as it is."""
    if not os.path.exists(os.environ.get("WHYGRAD_OVERLAY_SIGN", "")):  # a file that only the overlay shows
        os.write(2, b"whygrad: this Python cannot load the library that keeps a trial away from your files\n")
        os._exit(1)
    when_imported("safetensors", lambda module: _save_in_two_steps(module, own_folder))


def _save_in_two_steps(safetensors: ModuleType, own_folder: str) -> None:
    """Its Rust code renames a temporary file without the C library, and so would not find that file."""
    import shutil
    import tempfile

    original = safetensors.serialize_file

    def serialize_file(tensor_dict: Any, filename: Any, *rest: Any, **named: Any) -> None:
        with tempfile.TemporaryDirectory(dir=own_folder) as folder:
            original(tensor_dict, saved := os.path.join(folder, "tensors"), *rest, **named)
            shutil.copyfile(saved, filename)

    vars(safetensors)["serialize_file"] = serialize_file
