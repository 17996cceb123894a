#include "app/gui/graph/graph_search.hpp"

#include <QAbstractItemView>
#include <QCompleter>
#include <QLineEdit>
#include <QStringListModel>

#include "app/gui/look/controls.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/state/investigation.hpp"

namespace whygrad::gui {
namespace {

class MatchList final : public QCompleter {
 public:
  MatchList(Investigation& investigation, QLineEdit* field)
      : QCompleter(field), investigation_(investigation), lines_(new QStringListModel(this)) {
    setModel(lines_);
    setWidget(field);
    setCompletionMode(UnfilteredPopupCompletion);
    setMaxVisibleItems(14);
    popup()->setProperty("role", "popup");
  }

  void search(const QString& text) {
    if (!investigation_.has_result() || text.trimmed().isEmpty()) return dismiss();
    matches_ = investigation_.picture().search(investigation_.view(), text.trimmed().toStdString());
    QStringList lines;
    for (const graph::Match& match : matches_) lines << to_qt(match.label) + "  ·  " + to_qt(match.detail);
    lines_->setStringList(lines.isEmpty() ? QStringList("Nothing in this graph matches") : lines);
    constexpr int list_width = 380;
    complete(QRect(0, 0, list_width, widget()->height() + 2));
    popup()->setCurrentIndex(completionModel()->index(0, 0));
  }

  void dismiss() {
    matches_.clear();
    popup()->hide();
  }

  const graph::Match* match_at(const QModelIndex& index) const {
    return index.isValid() && index.row() < std::ssize(matches_) ? &matches_[index.row()] : nullptr;
  }

 private:
  Investigation& investigation_;
  QStringListModel* lines_;
  std::vector<graph::Match> matches_;
};

}  // namespace

QLineEdit* graph_search(Investigation& investigation, QWidget* graph) {
  QLineEdit* field = search_field("Search");
  field->setObjectName("Search");
  field->setToolTip("Find a name, an op or a layer in the graph");
  auto* list = new MatchList(investigation, field);
  QObject::connect(field, &QLineEdit::textEdited, list, [list](const QString& text) { list->search(text); });
  QObject::connect(list, qOverload<const QModelIndex&>(&QCompleter::activated), graph,
                   [list, graph, &investigation](const QModelIndex& index) {
                     const auto* match = list->match_at(index);
                     if (match == nullptr) return;
                     investigation.select_match(*match);
                     graph->setFocus();
                   });
  QObject::connect(&investigation, &Investigation::result_changed, list, [list, field](bool fresh) {
    list->dismiss();
    if (fresh) field->clear();
  });
  return field;
}

}  // namespace whygrad::gui
