#include "app/session/repair/remedies.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "engine/analysis/cures/joint_title.hpp"
#include "engine/analysis/wording.hpp"

namespace whygrad::session {
namespace {

using analysis::contains;
using analysis::Fix;

std::string title_of(const std::vector<Fix>& links) {
  std::vector<std::string> titles(links.size());
  std::ranges::transform(links, titles.begin(), &Fix::title);
  return analysis::cures::joint_title(titles);
}

std::string change_of(const std::vector<Fix>& links) {
  std::vector<std::string> changes;
  for (const Fix& link : links) {
    if (!link.change.empty() && !contains(changes, link.change)) changes.push_back(link.change);
  }
  return fmt::format("{}", fmt::join(changes, "; "));
}

// Their order would then depend on who applies them.
bool insert_at_one_place(const Remedy& first, const Remedy& second) {
  return std::ranges::any_of(first.edits, [&](const edits::Edit& edit) {
    return std::ranges::any_of(second.edits, [&](const edits::Edit& other) {
      return edit.file == other.file && edit.span == other.span && edit.replacement != other.replacement;
    });
  });
}

void add_missing(std::vector<edits::Edit>& edits, const std::vector<edits::Edit>& more) {
  for (const edits::Edit& edit : more) {
    if (!contains(edits, edit)) edits.push_back(edit);
  }
}

}  // namespace

analysis::FixEffect Remedy::effect() const {
  analysis::FixEffect widest = analysis::FixEffect::restores_path;
  for (const Fix& link : links) widest = std::max(widest, link.effect);
  return widest;
}

void Remedy::take_in(Remedy other) {
  // Two findings of one cause may each propose the same fix.
  for (Fix& link : other.links) {
    const auto is_it = [&](const Fix& own) { return own.edits == link.edits; };
    if (edits != other.edits || std::ranges::none_of(links, is_it)) links.push_back(std::move(link));
  }
  add_missing(edits, other.edits);
  findings.merge(other.findings);
  note(other.loss);
  holds_alone = false;
}

void Remedy::note(const proof::LossCheck& check) {
  if (check.kind > loss.kind || loss.words.empty()) loss = check;
}

Fix Remedy::proved_fix(proof::FindingId finding, const edits::SourceReader& sources,
                       bool is_one_of_several) const {
  const edits::Revision revision(sources, edits);
  std::vector<std::string> facts{findings.at(finding).evidence, loss.words, remainder};
  if (is_one_of_several && !holds_alone) facts.emplace_back("tried together with the other fixes");
  std::erase(facts, "");
  return {.title = title_of(links),
          .effect = effect(),
          .change = change_of(links),
          .edits = revision.edits(),
          .hunks = revision.hunks(),
          .proved = true,
          .evidence = fmt::format("{}", fmt::join(facts, "; ")),
          .copies_private_text = std::ranges::any_of(links, &Fix::copies_private_text)};
}

const Remedy* Remedies::of(proof::FindingId finding) const {
  const auto found = std::ranges::find_if(
      remedies_, [&](const Remedy& remedy) { return remedy.findings.contains(finding); });
  return found == remedies_.end() ? nullptr : &*found;
}

Remedy* Remedies::of(proof::FindingId finding) {
  return const_cast<Remedy*>(std::as_const(*this).of(finding));
}

void Remedies::add(Remedy added, const edits::Revision& revision) {
  const auto is_made = [&](const edits::Edit& edit) { return contains(revision.edits(), edit); };
  const auto is_added = [&](const auto& finding) { return added.findings.contains(finding.first); };
  std::vector<Remedy> others;
  std::optional<Remedy> united;
  for (Remedy& remedy : remedies_) {
    if (std::ranges::all_of(remedy.edits, is_made) && std::ranges::none_of(remedy.findings, is_added) &&
        remedy.edits != added.edits && !insert_at_one_place(remedy, added)) {
      others.push_back(std::move(remedy));
    } else if (united) {
      united->take_in(std::move(remedy));
    } else {
      united = std::move(remedy);
    }
  }
  if (united) {
    united->take_in(std::move(added));
    added = std::move(*united);
  }
  // In the revision's order, which decides between insertions at one place.
  std::vector<edits::Edit> own;
  for (const edits::Edit& edit : revision.edits()) {
    const auto has_it = [&](const Remedy& other) { return contains(other.edits, edit); };
    if (contains(added.edits, edit) || std::ranges::none_of(others, has_it)) own.push_back(edit);
  }
  added.edits = std::move(own);
  remedies_ = std::move(others);
  remedies_.push_back(std::move(added));
}

Remedy& Remedies::unite(const std::vector<proof::FindingId>& findings) {
  for (const proof::FindingId finding : findings) {
    Remedy* remedy = of(finding);
    if (remedy == of(findings.front())) continue;
    of(findings.front())->take_in(std::move(*remedy));
    remedies_.erase(remedies_.begin() + (remedy - remedies_.data()));
  }
  return *of(findings.front());
}

}  // namespace whygrad::session
