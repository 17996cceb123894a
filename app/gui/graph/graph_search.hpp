#pragma once

class QLineEdit;
class QWidget;

namespace whygrad::gui {

class Investigation;

// A field that lists what matches in the graph. Choosing a match selects it and gives `graph` the focus.
QLineEdit* graph_search(Investigation& investigation, QWidget* graph);

}  // namespace whygrad::gui
