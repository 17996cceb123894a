#include "app/cli/fixing.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>

#include <fmt/core.h>

#include "app/cli/patch_text.hpp"
#include "app/cli/saving.hpp"
#include "app/session/files/edited_bytes.hpp"
#include "viz/report/output_file.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::cli {
namespace {

using analysis::Examination;
using analysis::Finding;
using analysis::Fix;

struct ChosenFix {
  const Examination* examination;
  const Finding* finding;
  Fix* fix;
};

std::vector<ChosenFix> first_proved_fixes(std::vector<Examination>& examinations) {
  std::vector<ChosenFix> chosen;
  for (Examination& examination : examinations) {
    for (Finding& finding : examination.diagnosis.findings) {
      const auto fix = std::ranges::find_if(finding.fixes, &Fix::proved);
      if (fix != finding.fixes.end()) chosen.push_back({&examination, &finding, &*fix});
    }
  }
  return chosen;
}

// Two fixes may share an edit, such as an import. One fix may well insert the same text twice.
std::vector<edits::Edit> edits_of(const std::vector<ChosenFix>& chosen) {
  std::vector<edits::Edit> all;
  for (const ChosenFix& one : chosen) {
    const std::vector<edits::Edit> earlier = all;
    for (const edits::Edit& edit : one.fix->edits) {
      if (std::ranges::find(earlier, edit) == earlier.end()) all.push_back(edit);
    }
  }
  return all;
}

std::string finding_line(const Examination& examination, const Finding& finding) {
  return fmt::format("{}: {}[{}]: {}", report::location_text(*examination.trace, finding.location),
                     to_string(finding.severity), finding.rule, finding.message.text());
}

// Of the fixes that edit this file.
std::vector<std::string> remarks_on_change(const session::FileChange& change, const TriedFixes& tried,
                                           const std::vector<ChosenFix>& chosen) {
  const auto edits_it = [&](const edits::Edit& edit) {
    return std::ranges::any_of(tried.files, [&](const session::FileAsRead& file) {
      return file.path == change.path && session::is_edit_of(edit, file.name);
    });
  };
  std::vector<std::string> lines;
  for (const ChosenFix& one : chosen) {
    const auto shares_it = [&](const ChosenFix& other) { return other.fix->edits == one.fix->edits; };
    if (std::ranges::none_of(one.fix->edits, edits_it) || &*std::ranges::find_if(chosen, shares_it) != &one)
      continue;
    for (const ChosenFix& other : chosen) {
      if (shares_it(other)) lines.push_back(finding_line(*other.examination, *other.finding));
    }
    lines.push_back("  fix: " + one.fix->title);
    if (!one.fix->change.empty()) lines.push_back("  changes: " + one.fix->change);
    lines.push_back("  proved: " + one.fix->evidence);
  }
  return lines;
}

void tell_what_fixes_uncover(const TriedFixes& tried, const report::Options& options) {
  std::set<std::pair<std::string, std::string>> known;
  for (const Examination& examination : tried.examinations) {
    for (const Finding& finding : examination.diagnosis.findings)
      known.emplace(examination.name, finding.fingerprint);
  }
  for (const Examination& examination : tried.after) {
    for (const Finding& finding : examination.diagnosis.findings) {
      if (report::is_shown(finding, options) && known.emplace(examination.name, finding.fingerprint).second)
        tell("in the fixed text: " + finding_line(examination, finding));
    }
  }
}

// No report shows these, and the user who asked for fixes should know what was tried.
void tell_what_was_refuted(const TriedFixes& tried) {
  for (const Examination& examination : tried.examinations) {
    for (const Finding& finding : examination.diagnosis.findings) {
      const auto refuted = tried.refuted.find(finding.fingerprint);
      if (refuted == tried.refuted.end() || !finding.fixes.empty()) continue;
      tell(fmt::format("{}: tried and rejected: {} ({})",
                       report::location_text(*examination.trace, finding.location), refuted->second.title,
                       refuted->second.evidence));
    }
  }
}

// In the place of a report.
void tell_what_has_no_fix(const std::vector<Examination>& examinations, const report::Options& options) {
  for (const Examination& examination : examinations) {
    for (const Finding& finding : examination.diagnosis.findings) {
      if (!report::is_shown(finding, options) || std::ranges::any_of(finding.fixes, &Fix::proved)) continue;
      tell("not in the patch: " + finding_line(examination, finding));
      if (finding.fixes.empty()) continue;
      const Fix& fix = finding.fixes.front();
      tell(fmt::format("  not proved: {}{}", fix.title,
                       fix.evidence.empty() ? "" : " (" + fix.evidence + ")"));
    }
  }
}

int emit_patch(TriedFixes& tried, const ReportSettings& settings, const trace::Limits& limits) {
  const bool report_replaces_patch = settings.asked_for && goes_to_stdout(settings);
  if (!report_replaces_patch) {
    const std::vector<ChosenFix> chosen = first_proved_fixes(tried.examinations);
    std::vector<FilePatch> files;
    for (const session::FileChange& change : session::changes_of(tried.files, edits_of(chosen), limits))
      files.push_back({remarks_on_change(change, tried, chosen), change});
    print_patch(files, settings.color);
  }
  if (!settings.asked_for) tell_what_has_no_fix(tried.examinations, settings.options);
  tell_what_fixes_uncover(tried, settings.options);
  if (settings.asked_for) {
    ReportSettings on_its_own = settings;
    on_its_own.on_stderr = false;
    return emit_report(tried.examinations, on_its_own);
  }
  sum_up_on_stderr(tried.examinations, settings);
  return status_of(tried.examinations, settings);
}

void write_fixes(TriedFixes& tried, const trace::Limits& limits) {
  const std::vector<ChosenFix> chosen = first_proved_fixes(tried.examinations);
  const std::vector<session::FileChange> changes = session::changes_of(tried.files, edits_of(chosen), limits);
  std::vector<std::string> linked;
  for (const session::FileChange& change : changes) {
    std::error_code missing;
    if (std::filesystem::is_regular_file(change.path, missing) &&
        std::filesystem::hard_link_count(change.path, missing) > 1) {
      linked.push_back(change.path);
    }
  }
  session::write_changes(changes);
  for (const ChosenFix& one : chosen) one.fix->applied = true;
  for (const std::string& path : linked)
    tell(fmt::format("`{}` had other hard links, which keep the old text", path));
}

bool is_fixed(const Finding& finding) { return std::ranges::any_of(finding.fixes, &Fix::applied); }

// The engine ran the fixed text to its end. A job's trial is short, so what its first run found still counts.
int status_of_what_is_left(const TriedFixes& tried, const ReportSettings& settings) {
  int status = tried.after.empty() ? exit_healthy : status_of(tried.after, settings);
  for (const Examination& examination : tried.examinations) {
    const bool ran_again = std::ranges::count(tried.after, examination.name, &Examination::name) > 0;
    if (!ran_again) {
      Examination rest = examination;
      std::erase_if(rest.diagnosis.findings, is_fixed);
      rest.diagnosis.reported_elsewhere.reset();
      status = std::max(status, status_of({&rest, 1}, settings));
    } else if (examination.trace->run.recorded) {
      const auto still_fails = [&](const Finding& finding) {
        return finding.severity >= settings.options.fail_on && !is_fixed(finding);
      };
      if (std::ranges::any_of(examination.diagnosis.findings, still_fails))
        status = std::max(status, exit_findings);
      if (analysis::has_unexplained_crash(examination)) status = exit_unchecked;
    }
  }
  return status;
}

int emit_fixed(TriedFixes& tried, const ReportSettings& settings, const trace::Limits& limits) {
  std::optional<trace::InputError> refusal;
  try {
    write_fixes(tried, limits);
  } catch (const trace::InputError& error) {
    refusal = error;
  } catch (const report::OutputError& error) {
    refusal = trace::InputError(error.what(), {}, "nothing was written; the report shows the edits");
  }
  emit_report(tried.examinations, settings);
  if (refusal) {
    print_error(*refusal, settings.color);
    return exit_unchecked;
  }
  tell_what_fixes_uncover(tried, settings.options);
  return status_of_what_is_left(tried, settings);
}

}  // namespace

int emit_with_fixes(TriedFixes tried, Fixing fixing, const ReportSettings& settings,
                    const trace::Limits& limits) {
  if (fixing == Fixing::none) return emit_report(tried.examinations, settings);
  // The command line need not name a module that a job imports.
  for (const session::FileAsRead& file : tried.files) check_destinations(settings.output, "", {file.path});
  tell_what_was_refuted(tried);
  return fixing == Fixing::diff ? emit_patch(tried, settings, limits) : emit_fixed(tried, settings, limits);
}

}  // namespace whygrad::cli
