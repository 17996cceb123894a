#include "app/gui/exporter.hpp"

#include <QFile>

#include "app/gui/fixes/proofs.hpp"
#include "app/gui/graph/drawing.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/state/investigation.hpp"
#include "viz/graph/legend.hpp"
#include "viz/report/output_file.hpp"
#include "viz/report/report.hpp"
#include "viz/report/scene_files.hpp"

namespace whygrad::gui {

Exporter::Exporter(const Investigation& investigation, const Proofs& proofs)
    : investigation_(investigation), proofs_(proofs) {
  connect(&worker_, &Worker::failed, this, &Exporter::failed);
}

QStringList Exporter::report_filters() {
  QStringList filters;
  for (const report::Format& format : report::formats()) {
    const QString filter = QString("%1 (*%2)").arg(to_qt(format.name).toUpper(), to_qt(format.extension));
    filters.insert(format.name == "html" ? 0 : filters.size(), filter);
  }
  return filters;
}

QStringList Exporter::view_filters() { return {"SVG (*.svg)", "PNG (*.png)", "PDF (*.pdf)"}; }

void Exporter::write_report(const QString& path) {
  const report::Format* format = report::format_for_path(path.toStdString());
  if (format == nullptr) {
    Q_EMIT failed("the name must end as one of these: " + report_filters().join(", "));
    return;
  }
  const report::Options options{.theme = theme().dark ? report::Theme::dark : report::Theme::automatic};
  write(path, [format, options, examination = proofs_.examination()] {
    return format->render({&examination, 1}, options);
  });
}

void Exporter::write_view(const QString& path) {
  const QString ending = path.right(4).toLower();
  if (ending != ".svg" && ending != ".png" && ending != ".pdf") {
    Q_EMIT failed("the name must end as one of these: " + view_filters().join(", "));
    return;
  }
  write(path, [ending, scene = investigation_.scene(), colors = scene_theme()] {
    const graph::Scene poster = graph::poster(*scene);
    if (ending == ".svg") return report::to_svg(poster, colors);
    return ending == ".png" ? report::to_png(poster, colors) : report::to_pdf(poster, colors);
  });
}

void Exporter::write(const QString& path, std::function<std::string()> render) {
  worker_.start([this, path, render = std::move(render)](trace::Progress&) {
    report::write_file(to_path(path), render());
    return [this, path] { Q_EMIT written(path); };
  });
}

}  // namespace whygrad::gui
