#pragma once

class QString;
class QTextDocument;

namespace whygrad::gui {

// Turns the document into `wanted` in one step to undo. What both have is left alone, with the cursors in it.
void replace_differences(QTextDocument& document, const QString& wanted);

}  // namespace whygrad::gui
