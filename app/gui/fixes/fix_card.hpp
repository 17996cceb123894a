#pragma once

#include <QString>

#include "engine/analysis/diagnosis.hpp"

class QWidget;

namespace whygrad::gui {

class Proofs;

// Whether it is proved, by what, and what it changes, as rich text.
QString proof_markup(const analysis::Fix& fix);

// A finding's first fix, and how far it is proved. Null if the finding never had one.
QWidget* make_fix_card(const trace::Trace& trace, const analysis::Finding& finding, const Proofs& proofs);

}  // namespace whygrad::gui
