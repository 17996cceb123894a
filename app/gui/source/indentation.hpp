#pragma once

class QKeyEvent;
class QPlainTextEdit;
class QString;

namespace whygrad::gui {

inline constexpr int indent_width = 4;

int indentation_of(const QString& line);

// Enter, Tab and Shift+Tab as a Python editor has them. False for any other key.
bool edit_indentation(QPlainTextEdit& editor, const QKeyEvent& event);

}  // namespace whygrad::gui
