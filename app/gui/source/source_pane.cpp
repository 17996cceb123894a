#include "app/gui/source/source_pane.hpp"

#include <QAction>
#include <QBoxLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollBar>
#include <QTextBlock>
#include <QToolButton>
#include <algorithm>

#include "app/gui/actions.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/icons.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/source/code_layout.hpp"
#include "app/gui/source/document.hpp"
#include "app/gui/source/editor.hpp"
#include "app/gui/state/probes.hpp"
#include "engine/trace/notebook_cell.hpp"

namespace whygrad::gui {
namespace {

constexpr int longest_line = 4000;

// Keras writes a whole model on one line. Of that we show a stretch, which begins after `skipped` columns.
// A recorder leaves blank the lines that no frame needs, which must not pass for blank lines of the program.
QString quoted_text(const trace::SourceFile& file, int skipped, bool recorded) {
  QStringList lines;
  for (const std::string& whole : file.lines) {
    const QString line = to_qt(whole).mid(lines.isEmpty() ? skipped : 0);
    lines << line.left(longest_line) +
                 (line.size() > longest_line || (recorded && line.isEmpty()) ? "…" : "");
  }
  if (skipped > 0 && !lines.isEmpty()) lines[0].replace(0, 1, u'…');
  return lines.join('\n');
}

// Unknown if the span lies outside that stretch.
trace::Span within_stretch(trace::Span span, int skipped) {
  if (span.line != 1 || span.column == 0) return span;
  span.column -= skipped;
  if (span.end_line == 1) span.end_column -= skipped;
  return span.column >= 1 && span.column <= longest_line ? span : trace::Span();
}

// One line stands for each run of lines that are blank or left out.
void fold_blank_lines(QTextDocument& text) {
  const auto is_blank = [](const QTextBlock& block) {
    return block.text().isEmpty() || block.text() == u"…";
  };
  for (QTextBlock block = text.begin().next(); block.isValid(); block = block.next()) {
    block.setVisible(!is_blank(block) || !is_blank(block.previous()));
  }
  text.markContentsDirty(0, text.characterCount());
}

}  // namespace

SourcePane::SourcePane(Document& document, Investigation& investigation, const Actions& actions)
    : document_(document),
      investigation_(investigation),
      editor_(new Editor),
      quoted_(new QTextDocument(this)),
      name_(new ElidedLabel("title")),
      state_(label({}, "muted")),
      files_(new Choice("Source file")),
      conflict_(new Banner("warning")),
      problem_(new Banner("error")),
      suggestion_(problem_->add_button("Indent as suggested")),
      find_bar_(new Bar("footer")),
      find_text_(search_field("Find in the source")) {
  quoted_->setDocumentLayout(new CodeLayout(quoted_));
  problem_->setObjectName("Problem");
  conflict_->setObjectName("Conflict");
  // The problem stands below the text, so that it does not move the line being typed.
  stack(this, {make_top_bar(actions), conflict_, editor_, make_find_bar(actions), problem_});
  setFocusProxy(editor_);

  connect(conflict_->add_button("Reload"), &QPushButton::clicked, &document, &Document::take_disk_version);
  connect(conflict_->add_button("Keep mine"), &QPushButton::clicked, &document, &Document::keep_own_version);
  connect(&document, &Document::state_changed, this, &SourcePane::show_document_state);
  connect(&investigation, &Investigation::result_changed, this, &SourcePane::show_result);
  connect(&investigation, &Investigation::problem_changed, this, &SourcePane::show_problem);
  connect(&investigation, &Investigation::selection_changed, this, &SourcePane::show_selection);
  connect(editor_, &Editor::place_picked, this, &SourcePane::select_place);
  connect(suggestion_, &QPushButton::clicked, this, &SourcePane::take_suggestion);
  connect(actions.wrap_lines, &QAction::toggled, this,
          [this](bool on) { editor_->setLineWrapMode(on ? Editor::WidgetWidth : Editor::NoWrap); });
  on_theme_change(this, [this] { show_problem(); });
}

QWidget* SourcePane::make_top_bar(const Actions& actions) {
  auto* bar = new Bar;
  bar->layout()->setContentsMargins(6, 0, 8, 0);
  files_->setObjectName("Source file");
  bar->add(tool_button(actions.start_page));
  bar->add(name_);
  bar->add(files_);
  bar->add(state_);
  bar->add_space();
  for (QAction* action : {actions.run, actions.save}) {
    QToolButton* button = tool_button(action);
    connect(&document_, &Document::state_changed, button,
            [this, button] { button->setVisible(document_.editable()); });
    bar->add(button);
  }
  bar->add(tool_button(actions.export_report));
  connect(files_, &QComboBox::activated, this,
          [this] { show_file(static_cast<trace::Symbol>(files_->currentData().toUInt())); });
  return bar;
}

QWidget* SourcePane::make_find_bar(const Actions& actions) {
  auto* close = new QAction(icon(Glyph::close), "Close", find_bar_);
  close->setShortcut(Qt::Key_Escape);
  close->setShortcutContext(Qt::WidgetWithChildrenShortcut);
  find_bar_->addAction(close);
  find_text_->setObjectName("Find");
  find_bar_->add(find_text_, 1);
  find_bar_->add(tool_button(close));
  find_bar_->hide();
  connect(close, &QAction::triggered, this, [this] {
    editor_->setFocus();
    find_bar_->hide();
  });
  connect(actions.find, &QAction::triggered, this, [this] {
    find_bar_->show();
    find_text_->setFocus();
    find_text_->selectAll();
  });
  connect(find_text_, &QLineEdit::textEdited, this, [this] { find(false, true); });
  connect(find_text_, &QLineEdit::returnPressed, this, [this] { find(false, false); });
  connect(actions.find_next, &QAction::triggered, this, [this] { find(false, false); });
  connect(actions.find_previous, &QAction::triggered, this, [this] { find(true, false); });
  return find_bar_;
}

void SourcePane::find(bool backwards, bool from_same_place) {
  const QTextDocument* text = editor_->document();
  const QTextDocument::FindFlags flags = backwards ? QTextDocument::FindBackward : QTextDocument::FindFlags();
  QTextCursor from = editor_->textCursor();
  if (from_same_place) from.setPosition(from.selectionStart());
  QTextCursor found = text->find(find_text_->text(), from, flags);
  if (found.isNull())
    found = text->find(find_text_->text(), backwards ? text->characterCount() - 1 : 0, flags);
  editor_->setTextCursor(found.isNull() ? from : found);
}

void SourcePane::show_document_state() {
  name_->setText(document_.name());
  name_->setToolTip(tooltip(document_.path()));
  state_->setText(document_.unsaved() ? "edited" : document_.editable() ? "" : "read-only");
  conflict_->set_message(document_.in_conflict() ? "The file changed on disk, and you have unsaved edits."
                                                 : "");
}

void SourcePane::show_result(bool fresh) {
  const QString shown_path = fresh ? QString() : files_->currentText();
  QStringList paths;
  if (investigation_.has_result()) {
    for (const trace::SourceFile& file : investigation_.trace().files)
      paths << to_qt(investigation_.trace().text(file.path));
  }
  files_->set_entries(paths);
  for (int index = 0; index < files_->count(); ++index)
    files_->setItemData(index, static_cast<uint>(investigation_.trace().files[index].path));
  const bool has_cells = investigation_.has_result() && !CellListing(investigation_.trace()).empty();
  files_->setVisible(!document_.editable() && !has_cells && files_->count() > 0 &&
                     files_->itemText(0) != document_.name());
  if (fresh) skipped_ = 0;
  // A running job's trace gains lines, and they must not move what the user is reading.
  const int top_line = editor_->top_line();
  const int sideways = editor_->horizontalScrollBar()->value();
  const int shown_before = files_->findText(shown_path);
  show_file(static_cast<trace::Symbol>(files_->itemData(std::max(0, shown_before)).toUInt()));
  if (shown_before >= 0 && !document_.editable()) editor_->scroll_to(top_line, sideways);
}

void SourcePane::show_file(trace::Symbol file) {
  file_ = file;
  files_->setCurrentIndex(files_->findData(static_cast<uint>(file)));
  cells_ = document_.cells();
  if (!document_.editable()) {
    if (cells_.empty() && investigation_.has_result()) cells_ = CellListing(investigation_.trace());
    const QString text = cells_.empty() ? quoted_file() : cells_.text();
    if (text != quoted_->toPlainText()) {
      quoted_->setPlainText(text);
      fold_blank_lines(*quoted_);
    }
  }
  editor_->show_text(document_.editable() ? document_.text() : quoted_, document_.editable());
  editor_->set_line_numbers(cells_.line_numbers());
  editor_->setPlaceholderText(document_.editable()          ? "Write or paste a model here."
                              : investigation_.has_result() ? "This input has no source to show."
                                                            : "");
  show_marks();
}

QString SourcePane::quoted_file() const {
  const int index = files_->currentIndex();
  if (index < 0) return {};
  return quoted_text(investigation_.trace().files[index], skipped_, investigation_.trace().run.recorded);
}

// A notebook that was pasted into the editor is shown as its JSON.
trace::Span SourcePane::shown(const trace::NotebookCell& cell, const trace::Span& span) const {
  return document_.editable() ? cell.saved_span(span) : cells_.listed(cell.number, span);
}

trace::Span SourcePane::shown(const trace::Location& place) const {
  if (const trace::NotebookCell* cell = trace::cell_of(investigation_.trace(), place.file))
    return shown(*cell, place.span);
  if (place.file != file_) return {};
  return document_.editable() ? place.span : within_stretch(place.span, skipped_);
}

trace::Span SourcePane::shown(const Problem& problem) const {
  if (problem.cell != nullptr) return shown(*problem.cell, problem.span);
  if (document_.editable()) return problem.span;
  return to_qt(problem.file) == files_->currentText() ? within_stretch(problem.span, skipped_)
                                                      : trace::Span();
}

void SourcePane::select_place(int line, int column) {
  if (!investigation_.has_result()) return;
  const trace::Trace& trace = investigation_.trace();
  if (trace::cell_of(trace, file_) == nullptr)
    return investigation_.select_place(file_, line, column + (line == 1 ? skipped_ : 0));
  const std::optional<CellListing::Place> place = cells_.place_of(line);
  const auto cell = std::ranges::find_if(trace.files, [&](const trace::SourceFile& file) {
    return place && file.cell != nullptr && file.cell->number == place->cell;
  });
  if (place && cell != trace.files.end()) investigation_.select_place(cell->path, place->line, column);
}

// One edit, which Undo takes back.
void SourcePane::take_suggestion() {
  const std::optional<Problem>& problem = investigation_.problem();
  if (!problem || problem->suggestion.empty()) return;
  QTextCursor all(document_.text());
  all.select(QTextCursor::Document);
  all.insertText(to_qt(problem->suggestion));
}

void SourcePane::show_marks() {
  std::vector<Mark> marks;
  if (investigation_.has_result()) {
    for (const analysis::Finding& finding : investigation_.diagnosis().findings) {
      if (found_by_probe(investigation_.trace(), finding)) continue;
      marks.push_back(
          {shown(finding.location), finding.severity, to_qt(finding.rule + ": " + finding.message.text())});
    }
  }
  editor_->set_marks(marks);
}

void SourcePane::show_problem() {
  const std::optional<Problem>& problem = investigation_.problem();
  if (!problem) return problem_->set_message({});
  constexpr qsizetype longest_message = 400;
  const QString message = to_qt(problem->message).trimmed().section('\n', 0, 3).left(longest_message);
  // A notebook that does not parse gives no result, which would have brought its cells into view.
  if (!document_.cells().empty()) show_file(file_);
  const QString cell =
      problem->cell != nullptr ? QString(" of cell %1").arg(problem->cell->number) : QString();
  QString markup =
      problem->span.line > 0 ? QString("<b>Line %1%2:</b> ").arg(problem->span.line).arg(cell) : QString();
  markup += prose(message);
  if (!problem->help.empty()) markup += "<br>" + colored(prose(to_qt(problem->help)), theme().muted);
  problem_->set_message(markup);
  suggestion_->setVisible(document_.editable() && problem->cell == nullptr && !problem->suggestion.empty());
  editor_->set_problem({shown(*problem), analysis::Severity::error, message});
}

void SourcePane::show_selection(Chooser chooser) {
  const auto& problem = investigation_.problem();
  if (chooser == Chooser::opening && problem) editor_->go_to(shown(*problem));
  // The places in a stale result are those of an earlier text.
  if (!investigation_.has_result() || investigation_.stale()) return editor_->set_focus_span({});
  const trace::Location place = location_of(investigation_.examination(), investigation_.selection());
  const bool may_move = chooser != Chooser::editor && chooser != Chooser::rerun;
  if (may_move && cells_.empty() && place.file != file_ &&
      files_->findData(static_cast<uint>(place.file)) >= 0)
    show_file(place.file);
  if (may_move && cells_.empty() && place.file == file_ && place.known() && shown(place).line == 0) {
    skipped_ = std::max(0, place.span.column - longest_line / 8);
    show_file(file_);
  }
  const trace::Span span = shown(place);
  editor_->set_focus_span(span);
  if (may_move) editor_->go_to(span);
}

}  // namespace whygrad::gui
