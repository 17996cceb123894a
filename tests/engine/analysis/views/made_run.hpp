#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "app/session/session.hpp"
#include "engine/analysis/views/timeline.hpp"

// Recordings without ops, written by hand or from a run whose every gradient is known.
namespace whygrad::analysis::testing {

// Variable n has value n. Frames 0 and 1 are two lines that call `backward()`.
inline Examination recording_of(const std::vector<std::string>& names, const std::string& records) {
  std::string text = R"({"format":"whygrad-trace","version":1,"dialect":"pytorch","recorded":true}
{"record":"frame","file":"train.py","span":[7]}
{"record":"frame","file":"train.py","span":[9]}
{"record":"tape","persistent":true}
)";
  for (std::size_t number = 0; number < names.size(); ++number) {
    text += fmt::format(R"({{"record":"variable","name":"{}"}}
{{"record":"node","op":"parameter","role":"variable","outputs":[{{"shape":[4],"variable":{}}}]}}
)",
                        names[number], number);
  }
  return session::examine(text + records + "\n{\"record\":\"end\"}\n", "run.wgtrace");
}

using Norms = std::vector<std::optional<double>>;  // by source; empty for None

inline std::string pass_record(std::int64_t step, const Norms& norms, double scale = 1, int frame = 0) {
  std::vector<std::string> sources;
  for (std::size_t number = 0; number < norms.size(); ++number) {
    const std::optional<double>& norm = norms[number];
    if (!norm) continue;
    const bool is_nan = std::isnan(*norm);
    sources.push_back(fmt::format(R"({{"value":{},"gradient":[4,{},{},0,0,0,0,{}]}})", number,
                                  *norm == 0 ? 4 : 0, is_nan ? 1 : 0, is_nan ? 1 : *norm * scale));
  }
  return fmt::format(
      R"({{"record":"query","kind":"backward","tape":0,"frame":{},"step":{},"loss_scale":{},"sources":[{}]}})"
      "\n",
      frame, step, scale, fmt::join(sources, ","));
}

// Some sources turn zero, None or NaN for a while. The recording keeps what a recorder would.
struct MadeRun {
  std::vector<std::string> names;
  std::vector<std::vector<Norms>> passes;  // by step
  std::set<std::int64_t> kept;
  Examination examination;

  explicit MadeRun(unsigned seed) : random_(seed) {
    const std::size_t layers = 1 + below(12);
    for (std::size_t layer = 0; layer < layers; ++layer) {
      for (const char* name : {"attention.weight", "attention.bias", "gain"})
        names.push_back(fmt::format("encoder.{}.{}", layer, name));
    }
    names.emplace_back("head.weight");
    train(1 + below(120), 1 + below(2));
    examination = recording_of(names, records(below(2) == 0 ? 1 : 1024));
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }

 private:
  void train(std::size_t steps, std::size_t passes_per_step) {
    passes.assign(steps, std::vector(passes_per_step, Norms(names.size())));
    for (std::size_t step = 0; step < steps; step += step < 2 ? 1 : 8)
      kept.insert(static_cast<std::int64_t>(step));
    for (std::size_t source = 0; source < names.size(); ++source) {
      const std::size_t from = below(6) == 0 ? 1 + below(steps) : steps;
      const std::size_t until = from + 1 + below(steps);
      const Norms troubles{0.0, std::nullopt, NAN};
      const std::optional<double> trouble = troubles[below(3)];
      for (std::size_t step = 0; step < steps; ++step) {
        if (step == from || step == until) kept.insert(static_cast<std::int64_t>(step));
        for (Norms& pass : passes[step])
          pass[source] = from <= step && step < until ? trouble : static_cast<double>(1 + below(999)) / 128;
      }
    }
  }

  std::string extremes(std::size_t source, std::size_t first, std::size_t last) const {
    std::vector<double> finite;
    int non_finite = 0;
    for (std::size_t step = first; step <= last; ++step) {
      for (const Norms& pass : passes[step]) {
        const std::optional<double>& norm = pass[source];
        if (norm && std::isnan(*norm)) ++non_finite;
        if (norm && !std::isnan(*norm)) finite.push_back(*norm);
      }
    }
    if (finite.empty())
      return non_finite == 0 ? "" : fmt::format("[{},null,null,null,{}]", source, non_finite);
    return fmt::format("[{},{},{},null,{}]", source, *std::min_element(finite.begin(), finite.end()),
                       *std::max_element(finite.begin(), finite.end()), non_finite);
  }

  std::string records(double scale) const {
    std::string text;
    for (const std::int64_t step : kept) {
      for (const Norms& pass : passes[static_cast<std::size_t>(step)]) text += pass_record(step, pass, scale);
    }
    for (std::size_t first = 0, last = 0; first < passes.size(); first = last + 1) {
      last = std::min(first + first / 16, passes.size() - 1);
      std::vector<std::string> norms;
      norms.reserve(names.size());
      for (std::size_t source = 0; source < names.size(); ++source)
        norms.push_back(extremes(source, first, last));
      std::erase(norms, "");
      text += fmt::format(R"({{"record":"history","frame":0,"first":{},"last":{},"norms":[{}]}})"
                          "\n",
                          first, last, fmt::join(norms, ","));
    }
    return text + fmt::format(R"({{"record":"coverage","steps":{}}})", passes.size());
  }

  std::mt19937 random_;
};

// `k1`, `b1` and `k2` get zeros from step 25 on, while `b1` goes on sinking.
inline const std::string dies_at_step_25 = R"(tf.random.set_seed(0)
x = tf.random.uniform([16, 4])
y = tf.random.normal([16, 1])
k1 = tf.Variable(tf.random.normal([4, 8], stddev=0.5))
b1 = tf.Variable(tf.fill([8], 0.5))
k2 = tf.Variable(tf.random.normal([8, 1], stddev=0.5))
for step in range(60):
    with tf.GradientTape() as tape:
        hidden = tf.nn.relu(tf.matmul(x, k1) + b1)
        out = tf.matmul(hidden, k2)
        loss = tf.reduce_mean(tf.square(out - y))
    g = tape.gradient(loss, [k1, b1, k2])
    k1.assign_sub(0.01 * g[0])
    b1.assign_sub(0.01 * g[1] + 0.05)
    k2.assign_sub(0.01 * g[2])
)";

inline Examination examined_file(const std::string& path) {
  return session::Session(session::read_input(path), {}).examination();
}

}  // namespace whygrad::analysis::testing
