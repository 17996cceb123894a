"""Writes reference.json, with what IPython prints for each of these cells: `ipython record.py`."""

import contextlib
import io
import json
from pathlib import Path

from IPython import get_ipython

CELLS = [
    "x = 2\nx + 1",
    "x + 1;",
    "x + 1;  # quiet",
    "y = 1; y, x",
    "None",
    "if x:\n    x",
    "if x:\n    y = 3\ny  # shown\n\n# a comment",
    "'text'",
    "    z = 5\n    z",
    ">>> z + 1",
    "x\n%config InteractiveShell.cache_size = 1000",
    "if x:\n    %config InteractiveShell.cache_size = 1000\nprint('after')",
    "rest = (7\n%4)\nrest",
    "text = '''\n%time a\n!b\nc?\n'''\ntext",
    "x \\\n!= 3",
    "%%capture kept\nprint('hidden')\nseen = 4",
    "seen, kept.stdout",
    "kept.show()",
    "%%capture --no-stdout\nprint('not hidden')",
    "%%capture\n%time timed = x * 3\n%time for i in range(3): timed += i\nvalue = %time timed + 1",
    "timed, value",
    "%%capture\n%%time\nwhole = 9",
    "%%capture\nlog = []\n%timeit -n 1 -r1 -q inner = log.append(1)",
    "%%capture\n%%timeit -n1 -r 1 start = 5\nlog.append(start)",
    "try:\n    inner\nexcept NameError:\n    print(whole, log)",
    "display(1, [2])",
    "list(range(22))",
    "list(range(23))",
    "[list(range(18)), list(range(22)), (1,), {}]",
    "{'alpha': list(range(19)), 'beta': {'gamma': 'g' * 70, 'delta': (1.5, None)}, 3: {2, 1}}",
    "[['a' * 34, 'b' * 35]], 1",
    "[['a' * 34, 'b' * 34]], 1",
    "int, [float]",
    "loop = [1]\nloop.append(loop)\nloop",
]


def printed_by(cell):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        get_ipython().run_cell(cell, store_history=True).raise_error()
    return output.getvalue()


hook = get_ipython().displayhook
hook.write_output_prompt = lambda: None
hook.write_format_data = lambda data, metadata=None: print(data["text/plain"])
rows = ",\n".join(json.dumps({"cell": cell, "prints": printed_by(cell)}) for cell in CELLS)
Path(__file__).with_name("reference.json").write_text(f"[\n{rows}\n]\n")
