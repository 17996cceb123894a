// picture_benchmark MODEL
// Prints the CPU time, in milliseconds, of the model's first picture and of opening its groups.
#include "viz/graph/picture.hpp"

#include <algorithm>
#include <ctime>
#include <optional>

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

void measure(const analysis::Examination& examination) {
  std::optional<graph::Picture> picture;
  graph::Scene scene;
  const double first = milliseconds([&] { scene = picture.emplace(examination).draw(); });
  fmt::print("{:.1f} {:.1f}\n", first, slowest_opening(*picture, scene));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const session::Session session(session::read_input(argv[1]), {});
  measure(session.examination());
  measure(without_loops(session.examination()));
}
