#pragma once

#include <QWidget>

#include "app/gui/state/investigation.hpp"

class QLabel;
class QLineEdit;
class QTextDocument;

namespace whygrad::gui {

class Banner;
class Choice;
class Bar;
class Choice;
class Document;
class Editor;
struct Actions;

// The open document, or for a saved trace the source files that it quotes.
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
  trace::Span shown(const trace::Span& span) const;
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
  Bar* find_bar_;
  QLineEdit* find_text_;
  int skipped_ = 0;                            // columns of a first line that is too long to show whole
  trace::Symbol file_ = trace::Symbol::empty;  // what the editor shows, as the trace calls it
};

}  // namespace whygrad::gui
