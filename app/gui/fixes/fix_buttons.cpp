#include "app/gui/fixes/fix_buttons.hpp"

#include <QAction>
#include <QPushButton>

#include "app/gui/actions.hpp"
#include "app/gui/fixes/proofs.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/state/investigation.hpp"

namespace whygrad::gui {
namespace {

QPushButton* add_fix_button(Bar& bar, QAction* action, const QString& text, const char* role = "") {
  auto* button = new QPushButton(text);
  button->setObjectName(QString(text).remove(u'…'));
  button->setProperty("role", role);
  button->setToolTip(action->toolTip());
  QObject::connect(button, &QPushButton::clicked, action, &QAction::trigger);
  bar.add(button);
  return button;
}

QString proof_state_text(std::size_t proved, Proofs::State state) {
  if (proved > 1) return QString("%1 proved fixes").arg(proved);
  if (proved == 1) return "Fix proved";
  if (state == Proofs::State::outdated) return "The code has changed";
  return state == Proofs::State::proving ? "Proving the fix…" : "Fix not proved";
}

}  // namespace

QWidget* make_fix_buttons(const Investigation& investigation, const Proofs& proofs, const Actions& actions) {
  auto* bar = new Bar("footer");
  bar->setObjectName("Fix buttons");
  auto* state = new ElidedLabel("muted");
  state->setObjectName("Fix state");
  bar->add(state, 1);
  QPushButton* prove = add_fix_button(*bar, actions.prove_fixes, "Prove fix");
  QPushButton* stop = add_fix_button(*bar, actions.stop, "Stop proving");
  QPushButton* apply = add_fix_button(*bar, actions.apply_fix, "Apply fix…", "primary");

  const auto show = [bar, state, prove, stop, apply, &investigation, &proofs] {
    const std::optional<std::size_t> selected = investigation.selection().finding;
    const analysis::Finding* finding = selected ? &investigation.diagnosis().findings[*selected] : nullptr;
    if (finding == nullptr || proofs.fixes_of(*finding).empty()) return bar->hide();
    const std::size_t proved = proofs.proved_count(*finding);
    state->setText(proof_state_text(proved, proofs.state()));
    prove->setText(proofs.is_of_a_job() ? "Prove fix…" : "Prove fix");
    prove->setVisible(proved == 0 && proofs.can_start());
    stop->setVisible(proofs.state() == Proofs::State::proving);
    apply->setVisible(prove->isHidden() && stop->isHidden());
    apply->setEnabled(proved > 0);
    bar->show();
  };
  QObject::connect(&investigation, &Investigation::selection_changed, bar, show);
  QObject::connect(&proofs, &Proofs::changed, bar, show);
  bar->hide();
  return bar;
}

}  // namespace whygrad::gui
