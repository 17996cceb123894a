#pragma once

class QWidget;

namespace whygrad::gui {

struct Actions;
class Investigation;
class Proofs;

// The next thing to do with the selected finding's fix. It stays in sight below the inspector, which may have
// a page to say before it gets to the fix.
QWidget* make_fix_buttons(const Investigation& investigation, const Proofs& proofs, const Actions& actions);

}  // namespace whygrad::gui
