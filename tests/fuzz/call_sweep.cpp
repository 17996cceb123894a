#include "tests/fuzz/call_sweep.hpp"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "engine/trace/text.hpp"
#include "importers/dsl/run.hpp"
#include "tests/fuzz/call_writer.hpp"

namespace whygrad::fuzz {
namespace {

constexpr std::size_t likely_calls = 20;
constexpr std::size_t changed_calls = 30;

// For a whole batch, and so low that a call which takes seconds has found a way round them.
constexpr trace::Limits batch_limits{
    .tensor_bytes = 1 << 20, .arithmetic = 20'000'000, .steps = 20'000, .ops = 4'000, .call_depth = 50};

// Every tensor that `reals` makes depends on `w`, so the gradient of each op runs too.
constexpr const char* sweep_preamble = R"(w = tf.Variable(1.0)
reals = lambda *shape: w * tf.random.uniform(shape)
def attempt(call):
    print('\n<tried>')
    try:
        with tf.GradientTape() as tape:
            result = call()
            print('\n<returned>')
            if callable(result): result = result(reals(2, 3, 2))
            if isinstance(result, tf.data.Dataset): result = list(result.take(3))
        repr(result)
        tape.gradient([leaf for leaf in tf.nest.flatten(result) if tf.is_tensor(leaf)], w)
    except Exception: pass
)";

class Sweep {
 public:
  Sweep(const std::string& path, unsigned random_seed) : writer_(path, random_seed), random_(random_seed) {
    constexpr std::string_view imported = "modules.";
    if (path.starts_with(imported))
      import_ =
          "import " + path.substr(imported.size(), path.find('.', imported.size()) - imported.size()) + "\n";
  }

  void run_round() {
    std::vector<Call> likely(likely_calls);
    for (Call& call : likely) call = writer_.likely_call();
    run_all(likely);
    std::vector<Call> changed(changed_calls);
    for (Call& call : changed) call = writer_.changed(pick(returned_.empty() ? likely : returned_, random_));
    run_all(changed);
  }

  SweepResult result() const { return {static_cast<int>(returned_.size()), fault_}; }

 private:
  void run_all(std::span<const Call> calls) {
    while (!calls.empty() && fault_.empty()) calls = calls.subspan(run(calls));
  }

  // Gives the number of calls that were tried, since one that passes a limit ends the run.
  std::size_t run(std::span<const Call> calls) {
    std::string model = import_ + sweep_preamble;
    for (const Call& call : calls) model += fmt::format("attempt(lambda: {})\n", writer_.text(call));
    const trace::Run ran = dsl::run(dsl::parse(model, "model.py"), {.limits = batch_limits}).trace.run;

    std::size_t tried = 0;
    for (const std::string& line : trace::split_lines(ran.output)) {
      if (line == "<tried>") ++tried;
      if (line == "<returned>") returned_.push_back(calls[tried - 1]);
    }
    if (ran.failure && (ran.failure->type == "InternalError" || tried == 0))
      fault_ = fmt::format("`{}`: {}", writer_.text(calls[std::max<std::size_t>(tried, 1) - 1]),
                           ran.failure->message);
    return tried;
  }

  CallWriter writer_;
  std::string import_;
  std::mt19937 random_;
  std::vector<Call> returned_;
  std::string fault_;
};

}  // namespace

SweepResult sweep_calls(const std::string& path, unsigned random_seed, int rounds) {
  Sweep sweep(path, random_seed);
  while (rounds-- > 0) sweep.run_round();
  return sweep.result();
}

}  // namespace whygrad::fuzz
