#pragma once

#include <QWidget>

#include "app/gui/source/cell_listing.hpp"
#include "app/gui/state/investigation.hpp"

class QLabel;
class QLineEdit;
class QPushButton;
class QTextDocument;

namespace whygrad::gui {

class Banner;
class Bar;
class Choice;
class Document;
class Editor;
struct Actions;

// The open document, the cells of a notebook, or for a saved trace the source files that it quotes.
class SourcePane final : public QWidget {
 public:
  SourcePane(Document& document, Investigation& investigation, const Actions& actions);

  Editor& editor() { return *editor_; }

 private:
  QWidget* make_top_bar(const Actions& actions);
  QWidget* make_find_bar(const Actions& actions);
  void find(bool backwards, bool from_same_place);

  void show_document_state();
  void show_result(bool fresh);
  void show_file(trace::Symbol file);
  QString quoted_file() const;
  // Where a place lies in the text that is shown. Unknown if it lies elsewhere.
  trace::Span shown(const trace::Location& place) const;
  trace::Span shown(const Problem& problem) const;
  trace::Span shown(const trace::NotebookCell& cell, const trace::Span& span) const;
  void select_place(int line, int column);
  void take_suggestion();
  void show_marks();
  void show_problem();
  void show_selection(Chooser chooser);

  Document& document_;
  Investigation& investigation_;
  Editor* editor_;
  QTextDocument* quoted_;
  QLabel* name_;
  QLabel* state_;
  Choice* files_;
  Banner* conflict_;
  Banner* problem_;
  QPushButton* suggestion_;
  Bar* find_bar_;
  QLineEdit* find_text_;
  CellListing cells_;
  int skipped_ = 0;                            // columns of a first line that is too long to show whole
  trace::Symbol file_ = trace::Symbol::empty;  // what the editor shows, as the trace calls it
};

}  // namespace whygrad::gui
