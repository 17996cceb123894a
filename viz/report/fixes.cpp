#include "viz/report/fixes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "viz/report/marked_line.hpp"
#include "viz/report/plain_text.hpp"

namespace whygrad::report {

std::span<const analysis::Fix> offered_fixes(const analysis::Finding& finding) {
  const std::vector<analysis::Fix>& fixes = finding.fixes;
  if (fixes.empty()) return {};
  const auto is_offered = [&](const analysis::Fix& fix) { return fix.proved && !fixes.front().applied; };
  return {fixes.begin(), std::find_if_not(fixes.begin() + 1, fixes.end(), is_offered)};
}

std::string fix_heading(const analysis::Finding& finding, const analysis::Fix& fix) {
  if (fix.applied) return "fixed";
  return fmt::format("{} ({})", &fix == finding.fixes.data() ? "fix" : "or",
                     fix.proved ? "proved" : "not yet proved");
}

std::vector<Remark> remarks_on(const analysis::Fix& fix) {
  std::vector<Remark> remarks;
  if (!fix.change.empty()) remarks.push_back({"changes", {fix.change}});
  if (!fix.evidence.empty()) remarks.push_back({fix.proved ? "proof" : "no proof", {fix.evidence}});
  return remarks;
}

std::vector<DiffLine> diff_lines(const analysis::Fix& fix, std::string_view file_of_finding) {
  using enum DiffLine::Kind;
  constexpr std::size_t most_lines = 40;
  constexpr std::size_t widest = 2 * widest_line;
  std::vector<DiffLine> lines;
  std::string_view file = file_of_finding;
  int growth = 0;
  for (const edits::Hunk& hunk : fix.hunks) {
    if (hunk.file != file) {
      file = hunk.file;
      growth = 0;
      lines.push_back({place, 0, printable(file)});
    } else if (!lines.empty()) {
      lines.push_back({place, 0, "..."});
    }
    int number = hunk.line;
    for (const std::string& line : hunk.removed)
      lines.push_back({removed, number++, clipped(printable(line), widest)});
    number = hunk.line + growth;
    for (const std::string& line : hunk.added)
      lines.push_back({added, number++, clipped(printable(line), widest)});
    growth += static_cast<int>(std::ssize(hunk.added) - std::ssize(hunk.removed));
  }
  if (lines.size() > most_lines) {
    lines.resize(most_lines);
    lines.back() = {place, 0, "... and more, which `--diff` prints"};
  }
  return lines;
}

void write_fixes(Terminal& out, const trace::Trace& trace, const analysis::Finding& finding,
                 std::size_t gutter) {
  constexpr std::size_t below_title = std::string_view(" = ").size();
  for (const analysis::Fix& fix : offered_fixes(finding)) {
    write_remark(out, {fix_heading(finding, fix), {fix.title}}, gutter,
                 fix.proved ? Style::good : Style::note);
    const std::vector<DiffLine> lines = diff_lines(fix, trace.text(finding.location.file));
    int last = 0;
    for (const DiffLine& line : lines) last = std::max(last, line.number);
    for (const DiffLine& line : lines) {
      out.pad_to(gutter + below_title);
      if (line.kind == DiffLine::Kind::place) {
        out.write(line.text, Style::frame).end_line();
        continue;
      }
      out.write(fmt::format("{:>{}} ", line.number, std::to_string(last).size()), Style::frame);
      out.write(fmt::format("{} {}", line.sign(), line.text),
                line.kind == DiffLine::Kind::added ? Style::good : Style::error)
          .end_line();
    }
    for (const Remark& remark : remarks_on(fix)) write_remark(out, remark, gutter);
  }
}

std::string fixes_text(Examinations examinations) {
  std::size_t applied = 0;
  std::size_t proved = 0;
  std::size_t suggested = 0;
  bool has_untried = false;  // the others say why they have no proof, and `--diff` may be what was run
  for (const analysis::Examination& examination : examinations) {
    for (const analysis::Finding& finding : examination.diagnosis.findings) {
      if (finding.fixes.empty()) continue;
      const analysis::Fix& fix = finding.fixes.front();
      ++(fix.applied ? applied : fix.proved ? proved : suggested);
      has_untried |= !fix.proved && fix.evidence.empty();
    }
  }
  std::vector<std::string> parts;
  if (applied > 0) parts.push_back(fmt::format("{} fixed", applied));
  if (proved > 0) parts.push_back(count_text(proved, "proved fix", "proved fixes") + " (see --fix)");
  if (suggested > 0)
    parts.push_back(count_text(suggested, "fix", "fixes") + " not yet proved" +
                    (has_untried ? " (see --diff)" : ""));
  return fmt::to_string(fmt::join(parts, "; "));
}

}  // namespace whygrad::report
