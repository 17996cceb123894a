"""`whygrad check`, driven as a user or a CI job drives it."""

import gzip
import json
import os
import resource
import shutil

import pytest

from harness.command import ROOT, json_report, whygrad
from harness.terminal import Terminal

BROKEN = "samples/numpy_loss.py"
HEALTHY = "samples/numpy_loss_fixed.py"
KERAS = ROOT / "samples/spam_filter.json"
WARNED = "samples/lost_penalty.py"


def check_text(model, *options):
    return whygrad("check", "-", *options, input=model)


def on_terminal(*arguments, **environment):
    with Terminal(*arguments, **environment) as terminal:
        return terminal.read_to_end()


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([HEALTHY], 0),
        ([BROKEN], 1),
        ([BROKEN, "--ignore", "unconnected,left-framework"], 0),
        (["--ignore", "left-framework", BROKEN], 0),
        ([WARNED], 1),
        ([WARNED, "--fail-on", "error"], 0),
        (["samples/td_target.py", "--fail-on", "note"], 1),
        ([HEALTHY, BROKEN], 1),
        ([BROKEN, "missing.py"], 2),
    ],
)
def test_exit_status(arguments, status):
    assert whygrad("check", *arguments).returncode == status


def test_the_line_that_cuts_the_gradient_is_named():
    done = whygrad("check", BROKEN)
    assert "error[left-framework]" in done.stdout
    assert f"--> {BROKEN}:11:24" in done.stdout
    assert done.stderr == ""


def test_a_comment_silences_a_finding():
    model = (
        (ROOT / BROKEN)
        .read_text()
        .replace("(squared_error))", "(squared_error))  # whygrad: ignore[left-framework]")
    )
    done = check_text(model)
    assert done.returncode == 0
    assert "1 finding ignored" in done.stdout


def test_a_model_without_a_query_is_unchecked_until_two_values_are_named():
    model = "w = tf.Variable(3.0)\nloss = w * w\n"
    assert check_text(model).returncode == 2
    assert "healthy" not in check_text(model).stdout
    report = json_report("-", "--target", "loss", "--source", "w", input=model)
    assert report["queries"][0]["sources"][0]["gradient"]["values"] == [6.0]


def test_a_cut_component_fails_the_run_if_no_query_speaks_for_it():
    model = "w = tf.Variable(2.0)\ndef block(x):\n    return {}(x * w)\ny = block(tf.constant(1.0))\n"
    sound, cut = model.format("tf.tanh"), model.format("tf.round")
    query = "with tf.GradientTape() as tape:\n    loss = w * y\ntape.gradient(loss, w)\n"

    def verdict(text, *options):
        done = check_text(text, "--components", *options)
        return done.returncode, done.stdout.splitlines()[-1].split(":")[0]

    assert verdict(sound) == (0, "healthy")
    assert verdict(cut) == (1, "1 broken component")
    assert verdict(cut + query) == (0, "no errors or warnings")
    assert verdict(cut + query, "--fail-on", "note")[0] == 1


def test_unconnected_zero_gives_zeros_and_still_names_the_cause():
    report = json_report("samples/unused_bias.py", "--unconnected", "zero")
    assert report["queries"][0]["sources"][1]["gradient"]["values"] == [0.0]
    assert [(found["rule"], found["severity"]) for found in report["findings"]] == [
        ("unconnected", "warning")
    ]


def test_a_crash_that_a_finding_explains_has_status_1():
    done = check_text((ROOT / BROKEN).read_text() + "w.assign_sub(0.1 * gradient)\n")
    assert done.returncode == 1
    assert "as a result the program stopped with TypeError" in done.stdout


def test_a_shape_mismatch_is_told_once_with_both_shapes_and_its_place():
    model = "a = tf.ones([2, 3])\nb = tf.matmul(a, tf.ones([4, 5]))\n"
    done = check_text(model)
    assert done.returncode == 2
    assert (done.stdout + done.stderr).count("--> <stdin>:2:5") == 1
    as_json = check_text(model, "--format", "json")
    assert json.loads(as_json.stdout)["outcome"] == "unchecked"
    assert "[2,3]" in as_json.stderr.replace(" ", "").replace("(", "[").replace(")", "]")
    assert "[4,5]" in as_json.stderr.replace(" ", "").replace("(", "[").replace(")", "]")


def test_a_syntax_error_has_an_excerpt_and_no_report():
    done = check_text("x = 1\ny = = 2\n")
    assert (done.returncode, done.stdout) == (2, "")
    assert " --> <stdin>:2:5\n  |\n2 | y = = 2\n  |     ^\n" in done.stderr


def test_an_unreadable_file_stays_in_the_report_on_several():
    report = json_report(HEALTHY, "missing.py", BROKEN)
    assert [run["outcome"] for run in report["inputs"]] == ["healthy", "unchecked", "findings"]


@pytest.mark.parametrize(
    ("model", "limit", "words"),
    [
        ("while True: pass", "steps=10K", "steps"),
        ("def f(): return f()\nf()", "call-depth=20", "20"),
        ("tf.eye(200) @ tf.eye(200)", "arithmetic=7M", "multiply-adds"),
        ("tf.zeros([1000, 1000])", "tensor-bytes=1M", "tensor"),
        ("w = tf.Variable(1.0)\nwhile True: h = w * w", "ops=100", "100 ops"),
        ("x = [[[[1]]]]", "nesting=3", "nest"),
        ("x = 12345", "file-bytes=4", "larger than 4 bytes"),
    ],
)
def test_a_limit_is_adjustable_and_ends_in_a_refusal(model, limit, words):
    done = check_text(model, "--limit", limit)
    assert done.returncode == 2
    assert words in done.stdout + done.stderr
    assert f"--limit {limit.split('=')[0]}=N" in done.stdout + done.stderr


@pytest.mark.parametrize(
    "model",
    [
        "while True: pass",
        "def f(): return f()\nf()",
        "tf.zeros([10**6, 10**6])",
        "[" * 100_000 + "]" * 100_000,
        '{"steps": ' + "[" * 100_000 + "]" * 100_000 + "}",
    ],
    ids=["loop", "recursion", "tensor", "brackets", "json-brackets"],
)
def test_the_default_limits_refuse_what_would_never_end_or_fit(model):
    done = check_text(model)
    assert done.returncode == 2
    assert "--limit" in done.stdout + done.stderr


@pytest.mark.parametrize("sample", [BROKEN, "samples/integer_counts.json"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace("\n", "  \n").encode(),
    ],
    ids=["crlf-and-mark", "utf-16", "no-final-newline", "trailing-spaces"],
)
def test_a_file_gives_the_same_report_however_it_was_saved(sample, save, tmp_path):
    (tmp_path / "samples").mkdir()
    (tmp_path / sample).write_bytes(save((ROOT / sample).read_text()))
    assert whygrad("check", sample, cwd=tmp_path).stdout == whygrad("check", sample).stdout


def test_a_json_model_may_stand_in_a_markdown_fence():
    model = "```json\n" + (ROOT / "samples/integer_counts.json").read_text() + "```\n"
    assert json_report("-", input=model)["findings"][0]["location"]["line"] == 16


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: ("\n" + text).replace("\n", "\n    ").encode(),
        lambda text: f"The trace:\n```json\n{text}```\n".encode(),
    ],
    ids=["mark", "utf-16", "indented", "fenced"],
)
def test_an_unpacked_trace_gives_the_same_report_however_it_was_saved(save, tmp_path):
    trace = tmp_path / "run.wgtrace"
    whygrad("check", BROKEN, "--save", trace)
    packed = whygrad("check", trace).stdout
    trace.write_bytes(save(gzip.decompress(trace.read_bytes()).decode()))
    assert "left-framework" in packed
    assert whygrad("check", trace).stdout == packed


def test_a_comment_above_json_is_named_without_an_extension_to_go_by():
    assert "JSON allows no comments" in check_text("# model.json\n" + KERAS.read_text()).stderr


def test_a_folder_that_keras_saved_is_recognised(tmp_path):
    (tmp_path / "config.json").touch()
    (tmp_path / "model.weights.h5").touch()
    assert "saved unzipped" in whygrad("check", tmp_path).stderr
    (tmp_path / "saved_model.pb").touch()
    assert "is a SavedModel" in whygrad("check", tmp_path).stderr


def test_a_suggested_indentation_can_be_copied_and_checked(tmp_path):
    (tmp_path / "flat.py").write_text(
        "w = tf.Variable(1.5)\nwith tf.GradientTape() as tape:\ny = tf.round(w)\ntape.gradient(y, w)\n"
    )
    refused = whygrad("check", tmp_path / "flat.py")
    assert refused.returncode == 2
    (tmp_path / "indented.py").write_text(refused.stderr.partition("suggestion:\n")[2])
    assert "error[non-differentiable]" in whygrad("check", tmp_path / "indented.py").stdout


def test_a_checkpoint_over_the_limit_on_files_is_still_recognised(tmp_path):
    (tmp_path / "weights.pt").write_bytes(b"PK\x03\x04" + bytes(200_000))
    done = whygrad("check", tmp_path / "weights.pt", "--limit", "file-bytes=100K")
    assert done.returncode == 2
    assert "this is a checkpoint" in done.stderr
    assert "whygrad run" in done.stderr


def test_json_names_the_rule_that_objects_to_a_gradient_whose_status_is_ok():
    (query,) = json_report("samples/deep_sigmoid.py")["queries"]
    first, *_, last = query["sources"]
    assert (first["status"], first["rule"]) == ("ok", "vanishing-gradient")
    assert "rule" not in last


def test_keras_json_may_keep_the_quotes_that_python_shows():
    one_line = json.dumps(json.loads(KERAS.read_text()))
    (finding,) = json_report("-", input=repr(one_line))["findings"]
    assert repr(one_line)[finding["location"]["column"] - 1 :].startswith('"is_spam"')
    assert "encoded twice" in check_text(json.dumps(one_line)).stderr


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ('"units":', '"unit":'),
        ('"use_bias": true', '"use_bais": false'),
        ('"trainable": true', '"trainible": false'),
        ('"layers":', '"layer":'),
        ('"batch_shape":', '"batchshape":'),
        ('"class_name":', '"classname":'),
        ('"seed":', '"sed":'),
        ('"dtype":', '"dtpe":'),
        ('"name": "float32"', '"nae": "float32"'),
        ('"class_name": "GlorotUniform"', '"clas_name": "GlorotUniform"'),
        ('"module": "keras.initializers"', '"modul": "keras.initializers"'),
    ],
)
def test_a_misspelt_key_of_keras_json_gets_a_suggestion(written, typed):
    done = check_text(KERAS.read_text().replace(written, typed, 1))
    assert done.returncode == 2
    assert "did you mean `{}`?".format(written.split('"')[1]) in done.stderr


@pytest.mark.parametrize("name", ["text", "svg", "html"])
def test_a_place_in_a_model_on_one_line_is_named_by_its_layer(name):
    report = check_text(json.dumps(json.loads(KERAS.read_text())), "--format", name).stdout
    assert "line 1" not in report
    assert {
        "text": '"is_spam"  <- here',
        "svg": "warning at &quot;is_spam&quot;",
        "html": "<mark>&quot;is_spam&quot;</mark>",
    }[name] in report


@pytest.mark.parametrize("name", ["text", "json", "sarif", "markdown"])
def test_the_same_input_gives_the_same_bytes(name):
    arguments = ["check", "samples/dead_relu.py", "samples/paused_encoder.json", "--format", name]
    assert whygrad(*arguments).stdout == whygrad(*arguments).stdout != ""


def test_a_saved_trace_or_its_folder_gives_the_same_findings(tmp_path):
    trace = tmp_path / "model.wgtrace"
    places = [found["location"] for found in json_report(BROKEN, "--save", trace)["findings"]]
    assert places == [found["location"] for found in json_report(trace)["findings"]]
    assert places == [found["location"] for found in json_report(tmp_path)["findings"]]


def test_a_terminal_gets_colour_unless_no_color_is_set():
    assert "\x1b[1;32mhealthy" in on_terminal("check", HEALTHY)
    assert "\x1b" not in on_terminal("check", HEALTHY, NO_COLOR="1")
    assert "\x1b" in whygrad("check", HEALTHY, "--color", "always").stdout


def test_the_format_follows_the_extension_and_a_summary_goes_to_stderr(tmp_path):
    done = whygrad("check", BROKEN, "--output", tmp_path / "scan.sarif")
    assert json.loads((tmp_path / "scan.sarif").read_text())["version"] == "2.1.0"
    assert (done.stdout, done.stderr) == ("", "1 error: 1 gradient query checked; 1 proved fix (see --fix)\n")


def test_a_report_is_replaced_through_its_link_and_keeps_its_permissions(tmp_path):
    report, link = tmp_path / "report.json", tmp_path / "link.json"
    report.touch(mode=0o600)
    link.symlink_to(report.name)
    whygrad("check", BROKEN, "--output", link)
    assert link.is_symlink()
    assert json.loads(report.read_text())["outcome"] == "findings"
    assert report.stat().st_mode & 0o777 == 0o600


def test_a_write_that_fails_halfway_leaves_the_old_report_and_no_litter(tmp_path):
    report = tmp_path / "report.json"
    report.write_text("old")
    done = whygrad(
        "check",
        BROKEN,
        "--output",
        report,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert done.returncode == 2
    assert f"cannot write `{report}`" in done.stderr
    assert report.read_text() == "old"
    assert list(tmp_path.iterdir()) == [report]


def test_a_closed_pipe_is_an_error_and_no_crash():
    reader, writer = os.pipe()
    os.close(reader)
    done = whygrad("check", HEALTHY, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (2, "error: cannot write to standard output: Broken pipe\n")


@pytest.mark.parametrize("arguments", [["check", HEALTHY], ["samples"], ["--help"]])
def test_a_full_disk_is_an_error(arguments):
    with open("/dev/full", "w") as full:
        done = whygrad(*arguments, stdout=full)
    assert done.returncode == 2
    assert "No space left on device" in done.stderr


def test_dev_stdout_adds_to_a_redirected_file(tmp_path):
    log = tmp_path / "log"
    log.write_text("before\n")
    with log.open("a") as stream:
        whygrad("check", HEALTHY, "--output", "/dev/stdout", stdout=stream)
    assert log.read_text() == "before\n" + whygrad("check", HEALTHY).stdout


def test_an_input_is_never_overwritten(tmp_path):
    model = shutil.copy(ROOT / "samples/integer_counts.json", tmp_path)
    done = whygrad("check", model, "--output", "./integer_counts.json", cwd=tmp_path)
    assert done.returncode == 2
    assert json.loads((tmp_path / "integer_counts.json").read_text())["format"] == "whygrad-model"
