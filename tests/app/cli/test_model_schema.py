"""The published schema agrees with the reader."""

import json
import re

import pytest
from jsonschema import Draft202012Validator

from harness.command import ROOT, whygrad

SCHEMA = json.loads((ROOT / "docs/model.schema.json").read_text())
FILES = [*sorted((ROOT / "samples").glob("*.json")), ROOT / "tests/compatibility/model-v1.json"]
MODELS = {path.name: path.read_text() for path in FILES if "whygrad-model" in path.read_text()}
MODELS["manual"] = re.search(r"```json\n(.*?)```", (ROOT / "docs/json-models.md").read_text(), re.DOTALL)[1]


def test_the_schema_is_a_valid_schema():
    Draft202012Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("name", MODELS)
def test_both_accept_a_model(name):
    Draft202012Validator(SCHEMA).validate(json.loads(MODELS[name]))
    assert whygrad("check", "-", input=MODELS[name]).returncode in (0, 1)


@pytest.mark.parametrize(
    "change",
    [
        {"version": 2},
        {"step": []},
        {"variables": {"w": {"value": 1, "trainble": False}}},
        {"variables": {"w": {"shape": [2]}}},
        {"variables": {"tf": 1}},
        {"constants": {"c": {"value": 1, "trainable": False}}},
        {"constants": {"c": "one"}},
        {"steps": [{"name": "y"}]},
        {"steps": [{"op": "exp", "inputs": [{"value": 1}]}]},
        {"steps": [{"repeat": 1.5, "steps": []}]},
        {"steps": [{"tape": "t", "persistent": "yes", "steps": []}]},
    ],
    ids=json.dumps,
)
def test_both_refuse_a_mistake(change):
    model = {"format": "whygrad-model", "version": 1, "steps": []} | change
    assert not Draft202012Validator(SCHEMA).is_valid(model)
    done = whygrad("check", "-", input=json.dumps(model))
    assert (done.returncode, done.stdout) == (2, "")
    assert "--> <stdin>:1:" in done.stderr
