"""Runs the lines of `counterparts.txt` beside the NumPy functions that they stand for."""

import math
import re

import numpy as np

from harness.command import ROOT

SQUARE = np.array([[0.9, 0.2, 0.1], [0.2, 0.8, 0.3], [0.1, 0.3, 0.7]], "float32")
OTHER = np.array([[0.3, 0.5, 0.9], [0.7, 0.1, 0.2], [0.4, 0.6, 0.8]], "float32")
OPTIONS = {
    **{
        "axis": 1,
        "keepdims": True,
        "ddof": 1,
        "ord": 1,
        "q": 0.3,
        "n": 2,
        "k": 1,
        "a_min": 0.25,
        "a_max": 0.75,
    },
    **{"shape": (1, 9), "axes": (1, 0), "axis1": 0, "axis2": 1, "shift": 1, "reps": (2, 1), "repeats": 2},
    **{"mode": "same", "indices": [2, 0], "fill_value": 2.0, "subscripts": "ij,jk", "weights": OTHER},
}
OPERANDS = {
    "outer": SQUARE[0],
    "convolve": SQUARE[0],
    "squeeze": SQUARE[:, None],
    "fft.irfft": SQUARE.astype("complex64"),
}
OTHERS = {
    "expit": lambda x: 1 / (1 + np.exp(-x)),
    "softmax": lambda x, axis: np.exp(x) / np.exp(x).sum(axis, keepdims=True),
    "mean_squared_error": lambda x, y: np.mean((x - y) ** 2),
    "mean_absolute_error": lambda x, y: np.mean(abs(x - y)),
    "cdist": lambda x, y: [[math.dist(a, b) for b in y] for a in x],
    "logsumexp": lambda x, **options: np.log(np.exp(x).sum(**options)),
}


def lines(library):
    """Each name, with its parameters and the code for this library."""
    for line in (ROOT / "engine/analysis/ops/counterparts.txt").read_text().splitlines():
        if heading := re.match(r"\[(.*)\] (.*?)(?: -> number)?$", line):
            names = heading[1].split()
            parameters = [word.split("/")[0] for word in heading[2].split() if word != "*"]
        elif (spelling := re.match(r"([a-z ]+)([${].*)", line)) and library in spelling[1].split():
            yield from ((name, parameters, spelling[2].replace("{name}", name)) for name in names)


def on_the_host(name):
    if name.startswith(("scipy.", "sklearn.")):
        return OTHERS[name.rpartition(".")[2]]
    function = np
    for part in {"T": "transpose", "flatten": "ravel"}.get(name, name).split("."):
        function = getattr(function, part, None)
    return function or np.vectorize(getattr(math, name))


def differences(library, modules, to_tensor):
    """The lines whose result is not NumPy's, given every argument that they have a place for."""
    wrong = []
    for name, parameters, code in lines(library):
        x = OPERANDS.get(name, SQUARE)
        data = {
            "x": x,
            "y": OTHER[0] if x.ndim == 1 else OTHER,
            "condition": OTHER > 0.5,
            "xs": [SQUARE, OTHER],
        }
        data |= dict.fromkeys(re.findall(r"{(\w):number}", code), 0.5)
        holes = re.findall(r"{(\w+)", code)
        given = {each: (data | OPTIONS)[each] for each in parameters if each in holes}
        if name == "einsum" and "y" not in given:
            given["subscripts"] = "ij->j"
        positional = [given[each] for each in given if each in data or each in ("subscripts", "shape")]
        keywords = {
            each: given[each] for each in given if each not in data and each not in ("subscripts", "shape")
        }
        if name == "clip":
            keywords = {"a_min": None, "a_max": None} | keywords
        expected = on_the_host(name)(*positional, **keywords)
        tensors = {each: to_tensor(value) for each, value in given.items() if isinstance(value, np.ndarray)}
        scope = modules | {"math": math} | given | tensors | {"xs": [to_tensor(SQUARE), to_tensor(OTHER)]}
        try:
            result = np.asarray(eval(re.sub(r"{(\w+)[^}]*}", r"\1", code).replace("$", ""), scope) * 1)
            np.testing.assert_equal(result.shape, np.shape(expected))
            np.testing.assert_allclose(result, result if name == "empty" else expected, rtol=1e-4, atol=1e-5)
        except Exception as error:
            wrong.append(f"{name}: {code}: {error}")
    return wrong
