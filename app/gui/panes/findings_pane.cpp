#include "app/gui/panes/findings_pane.hpp"

#include <QBoxLayout>
#include <QListView>
#include <QPainter>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QStyledItemDelegate>
#include <QToolButton>

#include "app/gui/look/controls.hpp"
#include "app/gui/look/icons.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/state/investigation.hpp"
#include "app/gui/state/probes.hpp"
#include "viz/graph/places.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::gui {

class FindingsModel final : public QAbstractListModel {
 public:
  enum Role { rule_role = Qt::UserRole, place_role };

  struct Entry {
    std::size_t finding = 0;
    analysis::Severity severity = analysis::Severity::error;
    QString rule;
    analysis::Message message;
    QString place;
  };

  using QAbstractListModel::QAbstractListModel;

  void set_entries(std::vector<Entry> entries) {
    beginResetModel();
    entries_ = std::move(entries);
    endResetModel();
  }

  std::size_t finding_at(const QModelIndex& index) const { return entries_[index.row()].finding; }

  QModelIndex index_of(std::optional<std::size_t> finding) const {
    const auto found = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const Entry& entry) { return entry.finding == finding; });
    return found == entries_.end() ? QModelIndex() : index(static_cast<int>(found - entries_.begin()));
  }

  int rowCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() ? 0 : static_cast<int>(entries_.size());
  }

  QVariant data(const QModelIndex& index, int role) const override {
    if (!index.isValid()) return {};
    const Entry& entry = entries_[index.row()];
    if (role == Qt::DisplayRole) return to_qt(unmarked_text(entry.message.cause));
    if (role == Qt::ToolTipRole) return tooltip(to_qt(entry.message.text()));
    if (role == Qt::DecorationRole) return icon(entry.severity);
    if (role == rule_role) return entry.rule;
    if (role == place_role) return entry.place;
    return {};
  }

 private:
  std::vector<Entry> entries_;
};

namespace {

constexpr int row_padding = 9;
constexpr int most_rows_shown = 4;

int finding_row_height(const QFontMetrics& metrics) { return 2 * metrics.height() + 3 + 2 * row_padding; }

class FindingDelegate final : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& /*index*/) const override {
    return {0, finding_row_height(option.fontMetrics)};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    const Theme& colors = theme();
    painter->save();
    if (option.state.testFlag(QStyle::State_Selected)) {
      painter->fillRect(option.rect, colors.selection);
    } else if (option.state.testFlag(QStyle::State_MouseOver)) {
      painter->fillRect(option.rect, colors.chrome);
    }
    if (option.state.testFlag(QStyle::State_HasFocus)) {
      painter->fillRect(0, option.rect.y(), 3, option.rect.height(), colors.accent);
    }
    const QRect inner = option.rect.adjusted(36, row_padding, -12, -row_padding);
    index.data(Qt::DecorationRole).value<QIcon>().paint(painter, 12, inner.y() - 1, 16, 16);
    painter->setPen(colors.muted);
    const QFont bold = scaled(option.font, 1, QFont::DemiBold);
    const QString rule = index.data(FindingsModel::rule_role).toString();
    const int beside_rule = inner.width() - QFontMetrics(bold).horizontalAdvance(rule + "  ");
    painter->drawText(inner, Qt::AlignRight | Qt::AlignTop,
                      option.fontMetrics.elidedText(index.data(FindingsModel::place_role).toString(),
                                                    Qt::ElideLeft, beside_rule));
    painter->drawText(inner, Qt::AlignLeft | Qt::AlignBottom | Qt::TextSingleLine,
                      option.fontMetrics.elidedText(index.data().toString(), Qt::ElideRight, inner.width()));
    painter->setPen(colors.text);
    painter->setFont(bold);
    painter->drawText(inner, Qt::AlignLeft | Qt::AlignTop, rule);
    painter->restore();
  }
};

}  // namespace

FindingsPane::FindingsPane(Investigation& investigation)
    : investigation_(investigation),
      model_(new FindingsModel(this)),
      list_(new QListView),
      rule_(new Choice("Show one rule's findings")),
      verdict_row_(new Bar("strip")),
      verdict_icon_(new QToolButton),
      verdict_(label({}, "title")) {
  auto* bar = new Bar;
  bar->add(label("Findings", "title"));
  bar->add_space();
  for (const auto severity :
       {analysis::Severity::error, analysis::Severity::warning, analysis::Severity::note}) {
    auto* button = severities_[trace::row(severity)] = new QToolButton;
    button->setObjectName(to_qt(to_string(severity)) + 's');
    button->setToolTip("Show " + button->objectName());
    button->setIcon(icon(severity));
    button->setIconSize({14, 14});
    button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    button->setCheckable(true);
    connect(button, &QToolButton::clicked, this, &FindingsPane::apply_filter);
    bar->add(button);
  }
  rule_->setObjectName("Rule");
  bar->add(rule_);

  verdict_->setObjectName("Verdict");
  verdict_->setWordWrap(true);
  verdict_icon_->setAttribute(Qt::WA_TransparentForMouseEvents);
  verdict_icon_->setFocusPolicy(Qt::NoFocus);
  verdict_row_->add(verdict_icon_);
  verdict_row_->add(verdict_, 1);

  list_->setObjectName("Findings");
  list_->setAccessibleName("Findings");
  list_->setModel(model_);
  list_->setItemDelegate(new FindingDelegate(this));
  list_->setUniformItemSizes(true);
  list_->setMouseTracking(true);
  list_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
  stack(this, {bar, verdict_row_, list_});
  setFocusProxy(list_);
  setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);

  const auto pick = [this](const QModelIndex& index) {
    if (index.isValid() && !following_) investigation_.select_finding(model_->finding_at(index));
  };
  connect(list_, &QListView::clicked, this, pick);
  connect(list_, &QListView::activated, this, pick);
  connect(list_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
          [pick](const QItemSelection& selected) { pick(selected.indexes().value(0)); });
  connect(rule_, &QComboBox::activated, this, &FindingsPane::apply_filter);
  connect(&investigation, &Investigation::result_changed, this, &FindingsPane::show_result);
  connect(&investigation, &Investigation::problem_changed, this, &FindingsPane::show_verdict);
  connect(&investigation, &Investigation::selection_changed, this, &FindingsPane::follow_selection);
}

void FindingsPane::step(int direction) {
  const int count = model_->rowCount();
  if (count == 0) return;
  const QModelIndex current = model_->index_of(investigation_.selection().finding);
  const int row = current.isValid() ? (current.row() + direction + count) % count
                  : direction > 0   ? 0
                                    : count - 1;
  investigation_.select_finding(model_->finding_at(model_->index(row)));
}

void FindingsPane::show_result(bool fresh) {
  std::array<int, 3> counts{};
  QStringList rules;
  if (investigation_.has_result()) {
    for (const analysis::Finding& finding : investigation_.diagnosis().findings) {
      ++counts[trace::row(finding.severity)];
      rules << to_qt(finding.rule);
    }
  }
  rules.removeDuplicates();
  const QString chosen = fresh ? QString() : rule_->currentText();
  rule_->set_entries(QStringList("All rules") + rules);
  rule_->setCurrentIndex(static_cast<int>(rules.indexOf(chosen)) + 1);
  rule_->setVisible(!rules.isEmpty());
  for (std::size_t severity = 0; severity < counts.size(); ++severity) {
    severities_[severity]->setText(QString::number(counts[severity]));
    severities_[severity]->setVisible(counts[severity] > 0);
    if (fresh) severities_[severity]->setChecked(true);
  }
  apply_filter();
}

void FindingsPane::apply_filter() {
  std::vector<FindingsModel::Entry> entries;
  const std::size_t count = investigation_.has_result() ? investigation_.diagnosis().findings.size() : 0;
  for (std::size_t index = 0; index < count; ++index) {
    const analysis::Finding& finding = investigation_.diagnosis().findings[index];
    if (!severities_[trace::row(finding.severity)]->isChecked()) continue;
    if (rule_->currentIndex() > 0 && rule_->currentText() != to_qt(finding.rule)) continue;
    QString place = to_qt(graph::place_text(investigation_.trace(), finding.location));
    if (found_by_probe(investigation_.trace(), finding)) place = "in a probe";
    entries.push_back({index, finding.severity, to_qt(finding.rule), finding.message, place});
  }
  // Half a row shows that there are more.
  const double rows = std::min<double>(entries.size(), most_rows_shown + 0.5);
  const int scrolled = list_->verticalScrollBar()->value();
  model_->set_entries(std::move(entries));
  list_->setFixedHeight(qRound(rows * finding_row_height(list_->fontMetrics())) + 1);
  list_->setVisible(rows > 0);
  show_verdict();
  follow_selection(Chooser::rerun);
  list_->doItemsLayout();
  list_->verticalScrollBar()->setValue(scrolled);
}

void FindingsPane::show_verdict() {
  QString text = investigation_.problem() ? "Not checked" : "Running…";
  Glyph glyph = investigation_.problem() ? Glyph::error : Glyph::note;
  if (investigation_.stale()) {
    text = "From the last run that worked";
    glyph = Glyph::note;
  } else if (investigation_.has_result()) {
    using Tone = report::Summary::Tone;
    const report::Summary summary = report::summarize({&investigation_.examination(), 1}, {});
    text = capitalized(to_qt(summary.verdict));
    glyph = summary.tone == Tone::good    ? Glyph::healthy
            : summary.tone == Tone::error ? Glyph::error
                                          : Glyph::warning;
    const auto& findings = investigation_.diagnosis().findings;
    if (!findings.empty() && findings.front().severity != analysis::Severity::note) {
      text = model_->rowCount() == 0 ? "The filter hides all findings" : "";
    } else if (investigation_.running()) {
      text = "No findings so far; the job is still running";
      glyph = Glyph::note;
    }
  }
  verdict_->setText(text);
  verdict_icon_->setIcon(icon(glyph));
  verdict_row_->setVisible(!text.isEmpty());
}

void FindingsPane::follow_selection(Chooser chooser) {
  const QScopedValueRollback quiet(following_, true);
  list_->setAutoScroll(chooser != Chooser::rerun);
  list_->setCurrentIndex(model_->index_of(investigation_.selection().finding));
  list_->setAutoScroll(true);
}

}  // namespace whygrad::gui
