// panning_benchmark MODEL
// Prints the CPU time, in milliseconds, of each frame while the window's view of the model is dragged about.
#include <QApplication>
#include <ctime>

#include <fmt/core.h>

#include "app/gui/graph/graph_view.hpp"
#include "app/session/session.hpp"
#include "viz/graph/picture.hpp"

int main(int argc, char** argv) {
  using namespace whygrad;
  if (argc != 2) return 2;
  const session::Session session(session::read_input(argv[1]), {});
  qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(argc, argv);
  gui::GraphView view;
  view.resize(1920, 1080);
  view.show();
  view.set_scene(std::make_shared<graph::Scene>(graph::Picture(session.examination()).draw()));
  QApplication::processEvents();

  constexpr int frames = 100;
  for (int frame = 0; frame < frames; ++frame) {
    const std::clock_t start = std::clock();
    view.pan(QPointF(7, 11) * (frame < frames / 2 ? -1 : 1));
    view.repaint();
    fmt::print("{:.2f}\n", 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
}
