#include "app/gui/fixes/fix_card.hpp"

#include <QBoxLayout>

#include "app/gui/fixes/diff_markup.hpp"
#include "app/gui/fixes/proofs.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/paragraph.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/state/probes.hpp"

namespace whygrad::gui {
namespace {

QString verdict_markup(const char* verdict, const QColor& color) {
  return colored(QString("<b>%1</b> ").arg(verdict), color);
}

QString change_markup(const analysis::Fix& fix) {
  if (fix.change.empty()) return {};
  const bool is_of_updates = fix.effect == analysis::FixEffect::changes_updates;
  return "<br>" +
         verdict_markup(is_of_updates ? "Changes the updates." : "Changes what is computed.",
                        theme().warning) +
         sentence(fix.change);
}

// What stands in the place of the evidence until the fix was tried.
QString pending_markup(const Proofs& proofs) {
  using State = Proofs::State;
  const bool is_job = proofs.is_of_a_job();
  if (proofs.state() == State::proving)
    return verdict_markup("Proving…", theme().accent) +
           (is_job ? "The command is running with the edit." : "The model is running with the edit.");
  if (proofs.state() == State::outdated) {
    return verdict_markup("Out of date.", theme().muted) +
           (is_job ? "The code has changed since this recording, so record it again."
                   : "The text has changed since it ran.");
  }
  QString why;
  if (proofs.state() == State::without_command) {
    why =
        "a trace cannot be run again. To prove it, put the job's own command after "
        "`whygrad run --diff --`, or record it in this window";
  } else if (proofs.state() == State::job_running) {
    why = "it can be once the job has ended";
  } else if (!proofs.fault().isEmpty()) {
    why = proofs.fault();
  } else {
    why = is_job ? "proving it runs the command again" : "the proof was stopped";
  }
  return verdict_markup("Not proved.", theme().warning) + sentence(why.toStdString());
}

}  // namespace

QString proof_markup(const analysis::Fix& fix) {
  return (fix.proved ? verdict_markup("Proved.", theme().healthy)
                     : verdict_markup("Not proved.", theme().warning)) +
         sentence(fix.evidence) + change_markup(fix);
}

QWidget* make_fix_card(const trace::Trace& trace, const analysis::Finding& finding, const Proofs& proofs) {
  const std::vector<analysis::Fix>& fixes = proofs.fixes_of(finding);
  if (fixes.empty() && (finding.fixes.empty() || found_by_probe(trace, finding))) return nullptr;
  auto* card = new QFrame;
  card->setObjectName("Fix");
  card->setAccessibleName("Fix");
  card->setProperty("role", "outline");
  QBoxLayout* inside = stack(card, {});
  inside->setContentsMargins(11, 9, 11, 9);
  inside->setSpacing(6);
  if (fixes.empty()) {
    inside->addWidget(
        new Paragraph("<b>No fix</b><br>The usual edit was tried, and did not pass its proof."));
    return card;
  }

  const analysis::Fix& fix = fixes.front();
  const bool was_tried = proofs.state() == Proofs::State::tried;
  inside->addWidget(
      new Paragraph((fix.proved ? "<b>Fix:</b> " : "<b>Suggested fix:</b> ") + prose(to_qt(fix.title))));
  inside->addWidget(new Paragraph(diff_markup(trace, fix.hunks, DiffDetail::brief)));
  inside->addWidget(
      new Paragraph(was_tried ? proof_markup(fix) : pending_markup(proofs) + change_markup(fix)));
  return card;
}

}  // namespace whygrad::gui
