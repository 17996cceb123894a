#include "app/gui/fixes/applied_fix_bar.hpp"

#include <QAction>
#include <QFileInfo>
#include <QLayout>
#include <QPushButton>

#include "app/gui/actions.hpp"
#include "app/gui/fixes/applied_fixes.hpp"
#include "app/gui/fixes/proofs.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/source/document.hpp"

namespace whygrad::gui {
namespace {

QString where_applied(const AppliedFixes::Applied& applied, const Proofs& proofs, const Document& document) {
  if (applied.written.empty()) {
    return document.unsaved() ? "The text is <b>not saved</b> yet." : as_code(document.name()) + " is saved.";
  }
  QStringList names;
  for (const session::FileChange& change : applied.written)
    names << as_code(QFileInfo(path_to_qt(change.path)).fileName());
  const bool shows_old_job = proofs.is_of_a_job() && proofs.state() == Proofs::State::outdated;
  return "It is written to " + names.join(", ") + '.' +
         (shows_old_job ? " The recording is still that of the code before." : "");
}

}  // namespace

QWidget* make_applied_fix_bar(const AppliedFixes& applied, const Proofs& proofs, const Document& document,
                              const Actions& actions) {
  auto* bar = new Banner("success");
  bar->setObjectName("Applied fix");
  bar->layout()->setContentsMargins(12, 5, 8, 5);
  QPushButton* save = bar->add_button("Save the fix");
  QObject::connect(save, &QPushButton::clicked, actions.save, &QAction::trigger);
  QObject::connect(bar->add_button("Undo fix"), &QPushButton::clicked, actions.undo_fix, &QAction::trigger);

  const auto show = [bar, save, &applied, &proofs, &document] {
    const AppliedFixes::Applied* latest = applied.latest();
    if (latest == nullptr) return bar->set_message({});
    bar->set_message("<b>Fix applied:</b> " + prose(latest->title) + ". " +
                     where_applied(*latest, proofs, document));
    save->setVisible(latest->written.empty() && document.unsaved());
  };
  QObject::connect(&applied, &AppliedFixes::changed, bar, show);
  QObject::connect(&proofs, &Proofs::changed, bar, show);
  QObject::connect(&document, &Document::state_changed, bar, show);
  on_theme_change(bar, show);
  return bar;
}

}  // namespace whygrad::gui
