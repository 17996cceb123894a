#pragma once

class QWidget;

namespace whygrad::gui {

struct Actions;
class AppliedFixes;
class Document;
class Proofs;

// Says which fix was applied last and whether that is on disk, and offers to undo it.
QWidget* make_applied_fix_bar(const AppliedFixes& applied, const Proofs& proofs, const Document& document,
                              const Actions& actions);

}  // namespace whygrad::gui
