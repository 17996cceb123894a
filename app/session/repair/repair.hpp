#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "app/session/repair/runner.hpp"
#include "engine/trace/limits.hpp"

// Tries the fixes that the analysis proposed, and keeps those that a run proves. See docs/fixes.md.
namespace whygrad::session {

enum class Effort : std::uint8_t {
  cheap,     // as much as a report can afford that nobody asked for a fix; counted in work, not in time
  thorough,  // `--diff` and `--fix`
};

struct RepairOptions {
  Effort effort = Effort::thorough;
  std::function<void(const Trial&)> announce;  // before each run
  const trace::Progress* progress = nullptr;   // once it is cancelled, no run starts and nothing is proved
  // Spends trials on a job's fixes one by one, for a user who will pick among them. The engine always does.
  bool each_alone = false;
};

// A file, or a cell of a notebook. The texts are as Source::text has them.
struct EditedText {
  std::string path;  // as a Trace names it
  std::string original;
  std::string edited;
};

struct Repair {
  // The run as it was given. Each finding's proved fixes come first, refuted ones are gone, and the others
  // say in `evidence` why they are not proved. A finding is mended by `texts` if its first fix is proved.
  std::vector<analysis::Examination> before;
  // Those first fixes, each once: several findings may share one.
  std::vector<analysis::Fix> fixes;
  std::vector<edits::Edit> edits;  // of all of them, in order of file and place, each once
  std::vector<EditedText> texts;   // with those edits. Empty if nothing was proved
  // The run of exactly those texts, which for a job has only the steps that were needed; else as `before`.
  std::vector<analysis::Examination> after;
  // By the fingerprint of each finding that is left with no fix: its first refuted one, and why in
  // `evidence`.
  std::map<std::string, analysis::Fix> refuted;
  int trials = 0;
  bool cancelled = false;
};

// Makes no trial unless a finding has a fix.
Repair repair(const ExaminedRun& original, Runner& runner, const RepairOptions& options = {});

}  // namespace whygrad::session
