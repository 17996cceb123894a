"""Measures whygrad beside its peers, and prints a Markdown table. docs/performance.md tells the method."""

import argparse
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from shapes import SHAPES

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
DOT_LIMIT = 15  # seconds

RECURRENCE = """\
w = tf.Variable(tf.ones(8) * 0.01)
h = tf.ones(8)
with tf.GradientTape() as tape:
    for t in range({steps}):
        h = tf.tanh(h) + w
    loss = tf.reduce_sum(h)
tape.gradient(loss, w)
"""

DENSE = """\
weights = [tf.Variable(tf.random.normal([1024, 1024]) * 0.044) for _ in range(8)]
x = tf.random.normal([256, 1024])
for step in range({steps}):
    with tf.GradientTape() as tape:
        h = x
        for w in weights:
            h = tf.nn.relu(h @ w)
        loss = tf.reduce_mean(h * h)
    for w, gradient in zip(weights, tape.gradient(loss, weights)):
        w.assign_sub(0.001 * gradient)
"""

SMALL_STEP = """\
w = tf.Variable([1.0, 2.0])
x = tf.constant([0.3, -0.7])
{loop}:
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.square(w * x - 1.0))
    w.assign_sub(0.01 * tape.gradient(loss, w))
"""

ENDLESS = {
    "training loop": SMALL_STEP.format(loop="while True"),
    "loop without gradients": "h = tf.ones(4)\nwhile True:\n    h = tf.tanh(h) + 0.1\n",
    "loop that grows a list": "kept = [tf.ones(4)]\nwhile True:\n    kept.append(tf.tanh(kept[-1]) + 0.1)\n",
}

SMALL_FIT = """\
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, "tanh"), keras.layers.Dense(1)])
model.compile("sgd", "mse")
x = tf.random.normal([4000, 4])
model.fit(x, tf.sin(x[:, :1]), batch_size=4, epochs=100, verbose=0)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


class Row(NamedTuple):
    work: str
    ours: str
    peer: str
    ratio: str
    goal: str
    met: bool


class Bench:
    """Runs programs with one thread count, and times them by one clock."""

    def __init__(self, options, folder):
        self.build, self.rounds, self.cpu_time = options.build, options.rounds, options.cpu_time
        self.threads = options.threads or (1 if self.cpu_time else len(os.sched_getaffinity(0)))
        self._environments, self._folder = options.environments, folder
        counts = ["OMP", "MKL", "OPENBLAS"]
        names = [f"{name}_NUM_THREADS" for name in counts] + ["TF_NUM_INTRAOP_THREADS"]
        self._variables = os.environ | dict.fromkeys(names, str(self.threads))
        self._variables |= {"TF_NUM_INTEROP_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
        self._variables["WHYGRAD_BINARY"] = str(self.build / "whygrad")

    def write(self, name, text):
        (self._folder / name).write_text(text)
        return self._folder / name

    def recurrence(self, ops):
        return self.write(f"recurrence_{ops}.py", RECURRENCE.format(steps=ops // 2))

    def long_run(self, steps=100_000):
        """A trace of a model with 500 sources."""
        trace = self._folder / f"long_run_{steps}.wgtrace"
        if not trace.exists():
            self.run(self.python("torch"), HERE / "long_run.py", trace, str(steps))
        return trace

    def python(self, environment):
        return self._environments / environment / "bin" / "python"

    def run(self, *command, expected_status=0):
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            start = time.perf_counter()
            process = subprocess.Popen(command, stdout=output, stderr=errors, env=self._variables)
            _, status, usage = os.wait4(process.pid, 0)
            elapsed = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            if process.returncode != expected_status:
                sys.exit(f"`{' '.join(map(str, command))}` failed:\n{output.read()}{errors.read()}")
            seconds = usage.ru_utime + usage.ru_stime if self.cpu_time else elapsed
            return Run(seconds, usage.ru_maxrss / 1024, output.read())

    def medians(self, *commands, rounds=None):
        """The run of median time of each command. They take turns, so that a drift touches all alike."""
        runs = [[self.run(*command) for command in commands] for _ in range(rounds or self.rounds)]
        return [statistics.median_low(each) for each in zip(*runs)]

    def check(self, *arguments):
        return [self.build / "whygrad", "check", *arguments]

    def peer(self, environment, work, *arguments):
        clock = "process_time" if self.cpu_time else "perf_counter"
        run = self.run(self.python(environment), HERE / "peers.py", work, clock, str(self.rounds), *arguments)
        return float(run.output)

    def job(self, environment, name, recorded):
        """What a job of jobs.py measures of itself. A recorded one must be found healthy."""
        figure = self._folder / "figure.json"
        recorder = [self.build / "whygrad", "run", "--"] if recorded else []
        self.run(*recorder, self.python(environment), HERE / "jobs.py", name, figure)
        return json.loads(figure.read_text())


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.{1 if seconds < 0.02 else 0}f} ms"


def cost(run):
    return f"{duration(run.seconds)}, {run.megabytes:.0f} MB"


def beside(work, ours, peer_name, peer, limit):
    ratio = ours / peer
    peer_text = f"{peer_name} {duration(peer)}"
    return Row(work, duration(ours), peer_text, f"{ratio:.2f}", f"at most {limit}", ratio <= limit)


def within(work, seconds, limit, peer=""):
    return Row(work, duration(seconds), peer, "", f"under {1000 * limit:.0f} ms", seconds < limit)


def startup(bench):
    model = ROOT / "samples" / "gan_step.py"
    (ours,) = bench.medians(bench.check(model), rounds=5 * bench.rounds)
    (peer,) = bench.medians([bench.python("tensorflow"), model], rounds=min(3, bench.rounds))
    ratio = peer.seconds / ours.seconds
    yield Row(
        f"`check` on a {len(model.read_text().splitlines())}-line model, whole process",
        cost(ours),
        f"TensorFlow {cost(peer)}",
        f"{ratio:.0f} times faster",
        "200 times faster, under 30 MB",
        ratio >= 200 and ours.megabytes < 30,
    )


def proof(bench):
    """`check --diff` runs a sample, tries each of its fixes and prints the patch."""

    def run(sample):
        return bench.run(*bench.check(sample, "--diff"), expected_status=1)

    mended = (ROOT / "samples").glob("*_fixed.py")
    faulty = sorted(path.with_name(path.name.replace("_fixed", "")) for path in mended)
    seconds = {
        sample.name: statistics.median_low(run(sample).seconds for _ in range(bench.rounds))
        for sample in faulty
        if "proved: " in run(sample).output
    }
    if not seconds:
        sys.exit("no sample has a proved fix")
    slowest = max(seconds, key=seconds.__getitem__)
    work = f"proving a sample's fix, whole process, the slowest of {len(seconds)}: `{slowest}`"
    yield within(work, seconds[slowest], 0.05, f"median {duration(statistics.median(seconds.values()))}")


def small_ops(bench):
    checks = [bench.check(bench.recurrence(ops)) for ops in (2, 10_002)]
    empty, full = bench.medians(*checks, rounds=3 * bench.rounds)
    work = "10,000 small ops: trace, backward and diagnosis"
    yield beside(work, full.seconds - empty.seconds, "PyTorch", bench.peer("torch", "small_ops"), 0.5)


def dense(bench):
    more = 5
    models = [bench.write(f"dense_{steps}.py", DENSE.format(steps=steps)) for steps in (1, 1 + more)]
    one, many = bench.medians(*map(bench.check, models))
    work = "8 dense 1024x1024 layers, batch 256, one step with statistics"
    yield beside(work, (many.seconds - one.seconds) / more, "PyTorch", bench.peer("torch", "dense"), 1.2)


def resnet50(bench):
    packed = ROOT / "tests" / "importers" / "keras" / "models" / "ResNet50.json.gz"
    model = bench.write("resnet50.json", gzip.decompress(packed.read_bytes()).decode())
    (ours,) = bench.medians(bench.check(model, "--input-shape", "2,224,224,3"))
    peer = bench.peer("tensorflow", "keras_model", model)
    yield beside("ResNet50 from Keras JSON, batch 2 at 224x224", ours.seconds, "Keras eager", peer, 1)


def scaling(bench):
    small, large = bench.medians(*(bench.check(bench.recurrence(ops)) for ops in (100_000, 1_000_000)))
    ratio = large.seconds / small.seconds
    yield Row(
        "1,000,000 ops, run and diagnosed",
        cost(large),
        f"100,000 ops {cost(small)}",
        f"{ratio:.1f}",
        "at most 12, under 370 MB",
        ratio <= 12 and large.megabytes < 370,
    )


def long_loop(bench):
    by_hand = SMALL_STEP.format(loop="for step in range(100_000)")
    for name, text in [("a hand-written loop", by_hand), ("Keras `fit`", SMALL_FIT)]:
        (run,) = bench.medians(bench.check(bench.write("long.py", text)), rounds=min(3, bench.rounds))
        if "-99999 only watched" not in run.output and "-99999 (" not in run.output:
            sys.exit(f"{name} was not checked to its last step:\n{run.output}")
        yield Row(f"100,000 steps of {name}", cost(run), "", "", "under 100 MB", run.megabytes < 100)


def endless_loop(bench):
    for name, text in ENDLESS.items():
        command = bench.check(bench.write("endless.py", text))
        run = statistics.median_low(bench.run(*command, expected_status=2) for _ in range(bench.rounds))
        if "no sign of ending" not in run.output:
            sys.exit(f"the endless {name} was not refused as such:\n{run.output}")
        met = run.seconds < 4 and run.megabytes < 675
        yield Row(f"refusing an endless {name}", cost(run), "", "", "under 4 s and 675 MB", met)


def growth(bench, shape, start):
    """How many times longer `check` takes on eight times the ops, less its start."""

    def seconds(size):
        model = bench.write("shape.py", shape.model.format(n=size))
        runs = [bench.run(*bench.check(model), expected_status=int(bool(shape.rule))) for _ in range(3)]
        if shape.rule and f"[{shape.rule}]" not in runs[0].output:
            sys.exit(f"the shape `{shape.name}` no longer shows `{shape.rule}`:\n{runs[0].output}")
        return min(run.seconds for run in runs)

    small, large = seconds(1000), seconds(8000)
    return (large - start) / (small - start), small, large


def linearity(bench):
    (empty,) = bench.medians(bench.check(bench.recurrence(2)))
    (ratio, small, large), name = max((growth(bench, shape, empty.seconds), shape.name) for shape in SHAPES)
    work = f"eight times the ops, the worst of {len(SHAPES)} shapes: {name}"
    yield Row(
        work, duration(large), f"an eighth {duration(small)}", f"{ratio:.1f}", "at most 16", ratio <= 16
    )


def dot_time(bench):
    """Of laying out 1,000 nodes of the same recurrence."""
    edges = "".join(f"h{n} -> tanh{n} -> h{n + 1}; w -> h{n + 1};\n" for n in range(500))
    command = ["dot", "-Tsvg", bench.write("recurrence.dot", f"digraph {{\n{edges}}}\n")]
    start = time.perf_counter()
    try:
        subprocess.run(command, stdout=subprocess.DEVNULL, timeout=DOT_LIMIT, check=True)
    except subprocess.TimeoutExpired:
        return f"over {DOT_LIMIT} s"
    return duration(time.perf_counter() - start)


def printed_seconds(bench, program):
    output = bench.run(bench.build / program, bench.recurrence(100_000)).output
    return [float(milliseconds) / 1000 for milliseconds in output.split()]


def picture(bench):
    first, opening, first_flat, opening_flat = printed_seconds(bench, "picture_benchmark")
    peer = f"`dot` on 1,000 nodes {dot_time(bench)}"
    yield within("first picture of a 100,000-op trace", max(first, first_flat), 1, peer)
    yield within("opening a group in it", max(opening, opening_flat), 0.1)


def panning(bench):
    frames = printed_seconds(bench, "panning_benchmark")
    yield within("panning it, a frame (95th percentile)", statistics.quantiles(frames, n=20)[-1], 0.016)


def timeline(bench):
    (run,) = bench.medians([bench.build / "timeline_benchmark", bench.long_run()])
    steps, sources, *milliseconds = run.output.split()
    opening, making, drawing = (duration(float(each) / 1000) for each in milliseconds)
    work = f"opening the timeline of {int(steps):,} steps and {sources} sources, whole process"
    yield within(work, run.seconds, 1, f"of which trace {opening}, timeline {making}, chart {drawing}")


def live_update(bench):
    program, scratch = bench.build / "live_update_benchmark", bench.write("growing.wgtrace", "")
    outputs = [bench.run(program, bench.long_run(steps), scratch).output for steps in (100, 100_000)]
    early, late = ([float(each) / 1000 for each in output.split()] for output in outputs)
    work = "a live update at step 100,000, 500 sources: reading what is new and extending the timeline"
    yield beside(work, late[0], "at step 100", early[0], 1.25)
    yield within("drawing the timeline after it", late[1], 0.05, f"at step 100 {duration(early[1])}")
    work = "diagnosing and drawing the whole run again, when a step is kept"
    yield within(work, late[2], 1, f"at step 100 {duration(early[2])}")


def step_times(bench, job, rounds):
    return json.loads(
        bench.run(bench.python("torch"), HERE / "recording_overhead.py", job, str(rounds)).output
    )


def step_row(work, figures, variant, limit, peer="plain"):
    """A goal is met only if the whole confidence interval meets it."""
    ratios = figures[variant if peer == "plain" else f"{variant} against {peer}"]
    low, high = ratios["interval"]
    return Row(
        work,
        duration(figures[variant]["seconds"]),
        f"{'plain step' if peer == 'plain' else f'`{peer}`'} {duration(figures[peer]['seconds'])}",
        f"{ratios['ratio']:.2f} ({low:.2f} to {high:.2f})",
        f"at most {limit}",
        high <= limit,
    )


def recorder(bench):
    figures = step_times(bench, "resnet18", 6 * bench.rounds)
    yield step_row("recording a PyTorch ResNet-18 step", figures, "recorded", 1.3)
    yield step_row("the same", figures, "recorded", 1, peer="detect_anomaly")
    yield step_row("the same step after the full recording", figures, "watched", 1.03)


def trainer(bench):
    figures = step_times(bench, "trainer", 6 * bench.rounds)
    yield step_row("a small Llama's step under Trainer, after the full recording", figures, "watched", 1.1)


def memory(bench):
    for work, environment, job in [
        ("Keras `fit`", "tensorflow", "keras_fit"),
        ("a bfloat16 transformer", "torch", "bfloat16_transformer"),
    ]:
        ours, plain = (bench.job(environment, job, recorded) for recorded in (True, False))
        figures = f"{ours:.0f} MB", f"plain job {plain:.0f} MB", f"{ours / plain:.2f}"
        yield Row(f"peak memory of {work}", *figures, "at most 1.15", ours / plain <= 1.15)


def device_reads(bench):
    counts = bench.job("torch", "device_reads", recorded=True)
    full, later = max(counts[:3]), counts[32:]
    work = "reads from the device, 32-layer Llama: a full step"
    yield Row(work, str(full), "", "", "at most 10", full <= 10)
    usual, most = statistics.median_high(later), max(later)
    figure = f"{usual}; {most} in {later.count(most)} of {len(later)} steps" if most > usual else str(usual)
    yield Row("the same, a later step", figure, "", "", "at most 1", usual <= 1)


def early_ops(bench):
    for where, job in [("under `no_grad`", "ops_under_no_grad"), ("on plain data", "ops_on_data")]:
        rounds = range(min(3, bench.rounds))
        runs = [[bench.job("torch", job, recorded) for recorded in (True, False)] for _ in rounds]
        ours, plain = map(statistics.median, zip(*runs))
        yield beside(
            f"300,000 small ops {where} before the first backward pass", ours, "plain job", plain, 1.5
        )


ENGINE = (startup, proof, small_ops, dense, resnet50, scaling, long_loop, endless_loop, linearity)
PICTURES = (picture, panning, timeline, live_update)
RECORDING = (recorder, trainer, memory, device_reads, early_ops)
BENCHMARKS = {each.__name__: each for each in ENGINE + PICTURES + RECORDING}


def parse_options():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, help="default: all cores, or 1 with --cpu-time")
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, for a busy machine")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the folder of the programs")
    parser.add_argument("--environments", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    for name in options.names:
        if name not in BENCHMARKS:
            parser.error(f"there is no benchmark `{name}`; choose from {', '.join(BENCHMARKS)}")
    if options.rounds < 1:
        parser.error("--rounds takes a number from 1 up")
    return options


def main():
    options = parse_options()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        clock = "CPU time" if bench.cpu_time else "Elapsed time"
        print(f"{clock}; threads: {bench.threads}; rounds: {bench.rounds}; load: {os.getloadavg()[0]:.1f}.\n")
        print("| Work | whygrad | Peer | Ratio | Goal | Result |\n" + "| --- " * 6 + "|", flush=True)
        for name in options.names or BENCHMARKS:
            for *cells, met in BENCHMARKS[name](bench):
                print(f"| {' | '.join(cells)} | {'met' if met else '**missed**'} |", flush=True)


if __name__ == "__main__":
    main()
