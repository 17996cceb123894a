"""Runs each line of forms/*.txt in real TensorFlow and writes forms/expected.jsonl.

A line is an expression, after any statements that it needs, separated by semicolons. Its program weighs the
result by a probe variable, so the probe's gradient is the result itself. A line that starts with `!` must
raise.
"""

import json
import math
import re
import sys
import zlib
from pathlib import Path

import numpy as np
import tensorflow as tf

FOLDER = Path(__file__).parent / "forms"

# The variables that a line may use: their shapes and ranges.
VARIABLES = {
    "x": ((2, 3), -0.9, 0.9),
    "z": ((2, 3), -0.9, 0.9),
    "pos": ((2, 3), 0.3, 1.8),
    "m": ((3, 2), -0.9, 0.9),
    "v": ((3,), -0.9, 0.9),
    "u": ((6,), -0.9, 0.9),
    "s": ((), 0.5, 0.9),
    "t": ((2, 3, 2), -0.9, 0.9),
    "sq": ((3, 3), -0.4, 0.4),  # made symmetric and positive definite
    "img": ((1, 4, 5, 3), 0.1, 0.9),
    "pic": ((2, 3, 3, 2), 0.1, 0.9),
    "kernel": ((2, 2, 3, 2), -0.9, 0.9),
}
ARRAYS = {
    "a": "np.array([[1.5, -2.0, 0.25], [4.0, 0.0, -0.75]])",
    "b": "np.array([0.5, 3.0, -1.0, 2.0, 0.5, 7.0], dtype=np.float32)",
    "n": "np.array([[3, 1, 2], [0, 2, 2]])",
}


def names_in(line: str) -> set[str]:
    without_strings = re.sub(r'"[^"]*"', "", line)
    return set(re.findall(r"(?<![\w.])[a-z]+\b(?!=[^=])", without_strings))


def definitions(line: str, random: np.random.Generator) -> list[str]:
    lines = [f"{name} = {text}" for name, text in ARRAYS.items() if name in names_in(line)]
    for name, (shape, low, high) in VARIABLES.items():
        if name in names_in(line):
            values = random.uniform(low, high, shape)
            if name == "sq":
                values = values + values.T + np.diag([1.5, 2.25, 3.0])
            lines.append(f"{name} = tf.Variable({np.round(values, 3).tolist()})")
    return lines


def run(source: str) -> dict:
    names = {"tf": tf, "np": np, "math": math}
    exec(source, names)
    return names


def value_program(line: str, setup: list[str], random: np.random.Generator) -> list[str]:
    *statements, expression = line.split("; ")
    body = [*statements, f"y = {expression}"]
    result = run("\n".join(setup + body))["y"]
    shape = tuple(np.shape(result))
    checks = [f"assert np.shape(y) == {shape}"]
    if hasattr(result, "dtype"):
        checks.append(f'assert y.dtype.name == "{result.dtype.name}"')
    weights = np.round(random.uniform(0.5, 1.5, shape), 1).ravel().tolist()
    return [
        *setup,
        f"probe = tf.Variable(tf.constant({weights}, shape={list(shape)}))",
        "with tf.GradientTape() as tape:",
        *(f"    {statement}" for statement in body),
        "    loss = tf.reduce_sum(tf.cast(y, tf.float32) * probe)",
        *checks,
    ]


def raising_program(line: str, setup: list[str]) -> list[str]:
    try:
        run("\n".join([*setup, line]))
    except Exception as error:
        raised = type(error).__name__
    else:
        raise AssertionError("nothing was raised")
    return [
        *setup,
        "raised = None",
        "try:",
        f"    {line}",
        "except Exception as error:",
        "    raised = type(error).__name__",
        f'assert raised == "{raised}", raised',
        "probe = tf.Variable(1.0)",
        "with tf.GradientTape() as tape:",
        "    loss = probe * 2.0",
    ]


def describe(gradient: tf.Tensor | None) -> dict | None:
    if gradient is None:
        return None
    values = tf.convert_to_tensor(gradient).numpy()
    flat = [
        float(f"{value:.6g}") if math.isfinite(value) else str(value) for value in values.ravel().tolist()
    ]
    return {"shape": list(values.shape), "values": flat}


def record(line: str) -> dict:
    random = np.random.default_rng(zlib.crc32(line.encode()))
    setup = definitions(line, random)
    raises = line.startswith("! ")
    lines = raising_program(line[2:], setup) if raises else value_program(line, setup, random)
    sources = ["probe", *(name for name in VARIABLES if name in names_in(line) and not raises)]
    query = f"tape.gradient(loss, [{', '.join(sources)}])"
    names = run("\n".join(lines))
    try:
        answer: dict = {"gradients": [describe(gradient) for gradient in eval(query, names)]}
    except LookupError:
        answer = {"error": "LookupError"}
    return {"name": line, "source": "\n".join([*lines, query, ""]), "values_only": True, "queries": [answer]}


def main() -> int:
    texts = [path.read_text("utf-8") for path in sorted(FOLDER.glob("*.txt"))]
    lines = [line for text in texts for line in text.splitlines() if line and not line.startswith("#")]
    rows = []
    for line in lines:
        try:
            rows.append(json.dumps(record(line), separators=(",", ":")) + "\n")
        except Exception as error:
            print(f"{line}\n    {type(error).__name__}: {str(error)[:200]}", file=sys.stderr)
    (FOLDER / "expected.jsonl").write_text("".join(rows), "utf-8")
    return 0 if len(rows) == len(lines) else 1


if __name__ == "__main__":
    sys.exit(main())
