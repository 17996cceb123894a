"""A program with one fault that has one fix, and the ways in which people save it."""

import json

BROKEN = """\
import tensorflow as tf

w = tf.Variable(3.0)
with tf.GradientTape() as tape:
    name, h = "größe", tf.stop_gradient(w * 2)  # naïve
    loss = h * h
print(tape.gradient(loss, w))
"""
FIXED = BROKEN.replace("tf.stop_gradient(w * 2)", "w * 2")


def notebook(text, as_list=True, **style):
    imports, rest = text.rstrip().split("\n\n")
    output = {"name": "stdout", "output_type": "stream", "text": ["tf.stop_gradient(w * 2)\n"]}
    cells = [
        {
            "cell_type": "code",
            "execution_count": 7,
            "metadata": {"tags": []},
            "outputs": [output],
            "source": code.splitlines(keepends=True) if as_list else code,
        }
        for code in (f"%matplotlib inline\n{imports}", f"%%time\n{rest}")
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, **style)


def prompted(text):
    lines = text.splitlines(keepends=True)
    return "".join(("... " if line.startswith(" ") else ">>> ") + line for line in lines) + "None\n"


def japanese(text):
    return "# coding: shift_jis\n" + text.replace("größe", "表示").replace("naïve", "能")


# Each turns a program's text into a file's bytes.
SPELLINGS = {
    "plain": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "latin-1": lambda text: f"# -*- coding: latin-1 -*-\n{text}".encode("latin-1"),
    "shift-jis": lambda text: japanese(text).encode("shift_jis"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed line ends": lambda text: text.replace(":\n", ":\r\n").replace("h\n", "h\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "markdown": lambda text: f"Why?\n\n```python\n{text}```\n--- a/model.py\n".encode(),
    "prompts": lambda text: prompted(text).encode(),
    "jupyter": lambda text: f"{notebook(text, indent=1, ensure_ascii=False)}\n".encode(),
    "notebook in one line": lambda text: notebook(text, as_list=False).encode(),
    "notebook with crlf": lambda text: notebook(text, indent=2).replace("\n", "\r\n").encode(),
}


def save(path, text=BROKEN):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path
