// Prints the CPU time, in milliseconds, of the first picture of a large trace and of opening its groups.
#include "viz/graph/picture.hpp"

#include <algorithm>
#include <ctime>

#include <fmt/core.h>

#include "app/session/session.hpp"

namespace {

using namespace whygrad;

template <typename Work>
double milliseconds(Work work) {
  const std::clock_t start = std::clock();
  work();
  return 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

analysis::Examination recurrence(int steps) {
  return session::examine(fmt::format(R"(w = tf.Variable(tf.ones(8) * 0.01)
h = tf.ones(8)
with tf.GradientTape() as tape:
    for t in range({}):
        h = tf.tanh(h) + w
    loss = tf.reduce_sum(h)
tape.gradient(loss, w)
)",
                                      steps));
}

// As a recorder would have seen it.
analysis::Examination without_loops(analysis::Examination examination) {
  auto flat = std::make_shared<trace::Trace>(*examination.trace);
  for (trace::NodeId node : flat->nodes.ids()) flat->nodes[node].scope = trace::ScopeId::none;
  examination.trace = flat;
  return examination;
}

// Opens the largest closed group, six times over.
double slowest_opening(const graph::Picture& picture, graph::Scene scene) {
  graph::View view;
  double slowest = 0;
  for (int opened = 0; opened < 6; ++opened) {
    const auto largest =
        std::max_element(scene.items.begin(), scene.items.end(),
                         [](const auto& a, const auto& b) { return a.nodes.size() < b.nodes.size(); });
    view.open[largest->group] = true;
    slowest = std::max(slowest, milliseconds([&] { scene = picture.draw(view); }));
  }
  return slowest;
}

void measure(std::string_view name, const analysis::Examination& examination) {
  const graph::Picture picture(examination);
  graph::Scene scene;
  const double first = milliseconds([&] { scene = picture.draw(); });
  fmt::print("{}\t{}\t{:.1f}\t{:.1f}\n", name, examination.trace->nodes.size(), first,
             slowest_opening(picture, scene));
}

}  // namespace

int main() {
  fmt::print("trace\tops\tfirst picture\tslowest opening\n");
  measure("recurrence", recurrence(1000));
  const analysis::Examination large = recurrence(50'000);
  measure("long recurrence", large);
  measure("long recurrence, recorded", without_loops(large));
}
