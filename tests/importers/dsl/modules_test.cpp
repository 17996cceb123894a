#include <string>

#include "engine/trace/objective.hpp"
#include "tests/importers/dsl/model.hpp"

// What the modules compute is compared with Python in printing/modules.wg.
namespace whygrad::dsl::testing {
namespace {

// The run ends at `place` as the engine's limit, though the program tries to catch it.
void check_limit(const std::string& setup, const std::string& statement, const std::string& message) {
  const trace::Trace trace =
      trace_of(setup + "\ntry:\n    " + statement + "\nexcept BaseException:\n    pass");
  CAPTURE(statement);
  REQUIRE(trace.run.failure);
  CAPTURE(trace.run.failure->message);
  CHECK(trace.run.failure->fault == trace::FailureFault::engine_limit);
  CHECK(trace.run.failure->message.find(message) != std::string::npos);
  CHECK(trace.run.failure->help.find("whygrad run") != std::string::npos);
}

TEST_CASE("a time can be computed with and printed") {
  CHECK(output_of(R"(
import datetime, os, time
from pathlib import Path
start = time.time()
times = [time.perf_counter() - start for _ in range(3)]
minutes, seconds = divmod(int(sum(times)), 60)
print(f"{times[0]:.2f} {minutes:02d}", "%.1fs" % round(np.mean(times), 1), "{:>5}".format(100 / max(times)))
stamp = datetime.datetime.now().strftime("%H")
print(os.path.join("logs", stamp), Path("logs") / stamp, "logs/" + stamp, start is None)
)") == "<unknown> <unknown> <unknown>s <unknown>\n<unknown> <unknown> <unknown> False\n");
}

TEST_CASE("what cannot be known decides nothing") {
  const std::string setup = "import os, time\nimport wandb\nt = time.time()\nw = tf.Variable(1.0)";
  for (const char* statement :
       {"x = 1 if t > 5 else 2", "while time.time() - t < 1: pass", "t and 1", "range(int(t))",
        "[1, 2][int(t)]", "tf.constant(t)", "tf.square(w * t)", "w.assign(t)", "tf.ones([int(t)])", "{t: 1}",
        "t in [1.0]", "sorted([t, 1.0])", "isinstance(t, float)", "np.zeros(2).fill(t)", "list(t)", "len(t)",
        "bool(t)"}) {
    check_limit(setup, statement, "cannot know, which comes from `time.time`");
  }
  check_limit(setup, "assert f'{t:.0f}' != '7'", "cannot know");
  check_limit(setup, "tf.constant(float(str(t)))", "cannot know");
  check_limit(setup, "assert os.path.exists('data')", "`os.path.exists`");
  check_limit(setup, "tf.train.latest_checkpoint('.') is None", "`tf.train.latest_checkpoint`");
  check_limit(setup, "w.assign_sub(wandb.config.lr)", "`wandb.config`");
  check_limit(setup, "wandb.agent('id', function=lambda: w.assign(2.0))", "a function of the program");
}

TEST_CASE("a branch that only tidies the disk needs no answer") {
  const std::string setup = "import os, shutil\nfrom pathlib import Path\nout, names = Path('out'), ['a']\n";
  CHECK(output_of(setup + R"(
if not os.path.exists("out"):
    os.makedirs(os.path.join("out", f"{out.name}"), exist_ok=True)
if (out / "old").is_dir():
    shutil.rmtree(out / "old")
else:
    out.mkdir()
print("ran")
)") == "ran\n");
  for (const char* branch : {"names.remove('a')", "os.remove(names.pop())", "os.mkdir('a'); names.clear()"})
    check_limit(setup, std::string("if out.exists(): ") + branch, "a branch on");
}

TEST_CASE("plots and logs absorb what they are given") {
  CHECK(output_of(R"(
import logging, warnings
import matplotlib.cm as cm
import matplotlib.pyplot as plt
from IPython import display
plt.rcParams["figure.figsize"] = (8, 6)
fig, (a, b) = plt.subplots(1, 2, figsize=(4, 2))
line, = a.plot(tf.ones([3]), color=cm.viridis(0.5))
b.get_xaxis().set_visible(False)
fig, axes = plt.subplots(2, 3)
print(axes.shape, len(list(axes.flat)), len(axes[0]), len(axes[:, 1:].ravel()), [len(row) for row in axes])
print(a is None, "kept" if axes[1, 2] else "", plt.subplots(1, 1, squeeze=False)[1].shape)
with tf.summary.create_file_writer("logs").as_default(), warnings.catch_warnings(), open("log", "w") as log:
    tf.summary.scalar("loss", tf.constant(1.0), step=0)
    print("to the file", file=log)
    logging.getLogger(__name__).info("inside")
    print("the body runs")
display.clear_output(wait=True)
checkpoint = tf.train.Checkpoint(step=tf.Variable(1))
checkpoint.step.assign_add(1)
print(tf.train.CheckpointManager(checkpoint, "runs", 3).save(), int(checkpoint.step))
)") == "(2, 3) 6 3 4 [3, 3]\nFalse kept (1, 1)\nthe body runs\n<unknown> 2\n");
  check_fault("import matplotlib.pyplot as plt\nfig, (a, b) = plt.subplots(1, 3)", "ValueError");
  check_fault("import matplotlib.pyplot as plt\nplt.subplots(2)[1][2]", "IndexError");
}

TEST_CASE("a tensor that is plotted counts as logged") {
  const trace::Trace trace =
      trace_of("import wandb\nloss = tf.square(tf.Variable(2.0))\nwandb.log({'loss': loss})");
  CHECK(trace.objective->printed.size() == 1);
}

TEST_CASE("a compiled function logs its tensors on each call") {
  const trace::Trace trace = trace_of(R"(
import logging
w, writer = tf.Variable(2.0), tf.summary.create_file_writer("logs")
@tf.function
def step(i):
    with writer.as_default(), tf.summary.record_if(True):
        tf.summary.scalar("penalty", tf.abs(w), step=0)
    logging.info("%s", w * i)
for i in range(3):
    step(tf.constant(float(i)))
)");
  CHECK(!trace.run.failure);
  CHECK(trace.objective->printed.size() == 6);
}

TEST_CASE("a progress bar passes its items through") {
  CHECK(output_of(R"(
from tqdm.auto import tqdm, trange
bar = tqdm([5, 6], desc="steps")
for item in bar:
    bar.set_postfix(loss=item)
    tqdm.write(str(item))
with tqdm(total=4) as manual:
    manual.update(1)
print(len(bar), len(manual), list(trange(1, 6, 2)))
)") == "5\n6\n2 4 [1, 3, 5]\n");
}

TEST_CASE("reading the outside world is refused with what was wanted") {
  const std::string setup = "import argparse, os, pathlib, subprocess";
  check_limit(setup, "open('data.csv')", "`open('data.csv')`, which reads a file");
  check_limit(setup, "open('data.csv', 'w+')", "reads a file");
  check_limit(setup, "np.load('x.npy')", "`np.load('x.npy')`, which reads a file");
  check_limit(setup, "pathlib.Path('a').read_text()", "`PosixPath('a').read_text`");
  check_limit(setup, "os.listdir('images')", "reads a folder");
  check_limit(setup, "subprocess.run(['ls'])", "starts a process");
  check_limit(setup, "keras.utils.get_file('a.zip', origin='')", "needs the network");
  check_limit(setup, "tf.train.Checkpoint().restore('saved')", "reads a file");
  check_limit(setup + "\np = argparse.ArgumentParser()\np.add_argument('data')", "p.parse_args()",
              "needs the argument `data`");
  CHECK(output_of("import os\nprint(os.environ.get('PATH'), len(os.environ), os.environ['HOME'])") ==
        "None 0 <unknown>\n");
}

TEST_CASE("an unknown module is refused where it is used") {
  const std::string setup = "import pandas as pd\nfrom sklearn.metrics import f1_score";
  CHECK(output_of(setup + "\nprint('ran')") == "ran\n");
  check_limit(setup, "pd.read_csv('a')", "does not run `pandas.read_csv`");
  check_limit(setup, "f1_score([1], [1])", "does not run `sklearn.metrics.f1_score`");
  check_limit(setup, "tf.constant(pd.NA)", "does not run `pandas.NA`");
}

// The printed values are TensorFlow's.
TEST_CASE("a program loads the module that it saved, with variables of its own") {
  const std::string setup = R"(
outside = tf.Variable(1.0)
class Inner(tf.Module):
    def __init__(self):
        self.k = tf.Variable(3.0)
class Outer(tf.Module):
    def __init__(self):
        self.w, self.count, self.inner = tf.Variable(2.0), 4, [Inner()]
    @tf.function(input_signature=[tf.TensorSpec(None)])
    def __call__(self, x):
        return x * self.w * self.inner[0].k
    @tf.function
    def leaky(self, x):
        return x * outside
model = Outer()
tf.saved_model.save(model, "here")
model.w.assign(5.0)
loaded = tf.saved_model.load("here")
)";
  CHECK(output_of(setup + R"(
with tf.GradientTape() as tape:
    y = loaded(tf.constant(2.0))
own, original = tape.gradient(y, [loaded.w, model.w])
print(float(y), float(own), original, float(loaded.inner[0].k))
)") == "12.0 6.0 None 3.0\n");
  check_limit(setup, "loaded.count", "`count` of a loaded SavedModel");
  check_limit(setup, "loaded.leaky(1.0)", "from outside its module");
  check_limit(setup, "tf.saved_model.load('elsewhere')", "reads a file");
}

TEST_CASE("`timeit` runs what it times") {
  CHECK(output_of("import timeit\nv = tf.Variable(0)\ntimeit.timeit(lambda: v.assign_add(1), number=3)\n"
                  "print(int(v))") == "3\n");
}

}  // namespace
}  // namespace whygrad::dsl::testing
