#pragma once

#include <QObject>

#include "app/gui/state/worker.hpp"

namespace whygrad::gui {

class Investigation;
class Proofs;

// Writes reports and pictures, off the GUI thread. A path's extension chooses the format.
class Exporter final : public QObject {
  Q_OBJECT

 public:
  Exporter(const Investigation& investigation, const Proofs& proofs);

  // For a file dialog: `HTML (*.html)`.
  static QStringList report_filters();
  static QStringList view_filters();

  void write_report(const QString& path);
  // The graph as it is folded now.
  void write_view(const QString& path);
  bool busy() const { return worker_.busy(); }

 Q_SIGNALS:
  void written(const QString& path);
  void failed(const QString& message);

 private:
  void write(const QString& path, std::function<std::string()> render);

  const Investigation& investigation_;
  const Proofs& proofs_;
  Worker worker_;
};

}  // namespace whygrad::gui
