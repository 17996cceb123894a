#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "engine/analysis/analyze.hpp"
#include "engine/analysis/wording.hpp"

namespace whygrad::analysis {
namespace {

std::string ranks_text(const std::vector<int>& ranks) {
  std::vector<std::string> numbers;
  numbers.reserve(ranks.size());
  for (const int rank : ranks) numbers.push_back(std::to_string(rank));
  return fmt::format("{} {}", ranks.size() == 1 ? "rank" : "ranks", enumeration(numbers));
}

// Where a message's effect ends and its cause begins.
std::size_t end_of_effect(const std::string& message) {
  bool in_code = false;
  for (std::size_t at = 0; at < message.size(); ++at) {
    if (message[at] == '`') in_code = !in_code;
    if (message[at] == ':' && !in_code) return at;
  }
  return message.size();
}

bool is_non_finite(const Finding& finding) { return finding.rule == "non-finite-gradient"; }

// An all-reduce hands one rank's NaN to all the others, which see no op that made it. Takes their findings
// out if some rank did see one, and gives those ranks.
std::vector<int> drop_received_nans(std::vector<Examination>& processes) {
  const auto is_born_here = [](const Finding& finding) {
    return is_non_finite(finding) && finding.node != NodeId::none;
  };
  const bool has_origin = std::any_of(processes.begin(), processes.end(), [&](const Examination& process) {
    return std::any_of(process.diagnosis.findings.begin(), process.diagnosis.findings.end(), is_born_here);
  });
  std::vector<int> receivers;
  for (Examination& process : processes) {
    const std::optional<int> rank = process.trace->run.rank;
    const auto is_received = [&](const Finding& finding) {
      return is_non_finite(finding) && !is_born_here(finding);
    };
    if (has_origin && rank && std::erase_if(process.diagnosis.findings, is_received) > 0)
      receivers.push_back(*rank);
  }
  return receivers;
}

}  // namespace

void merge_ranks(std::vector<Examination>& processes) {
  if (processes.size() < 2) return;
  // Hosts may keep the same script in different folders.
  using Key = std::tuple<std::string, std::string, int, std::vector<std::string>>;
  const auto key_of = [](const Examination& process, const Finding& finding) {
    const std::string& path = process.trace->text(finding.location.file);
    return Key{finding.rule, path.substr(path.find_last_of('/') + 1), finding.location.span.line,
               finding.sources};
  };

  const std::vector<int> receivers = drop_received_nans(processes);
  std::map<Key, std::vector<int>> ranks_by_finding;
  for (std::size_t at = 0; at < processes.size(); ++at) {
    Examination& process = processes[at];
    std::erase_if(process.diagnosis.findings, [&](const Finding& finding) {
      std::vector<int>& ranks = ranks_by_finding[key_of(process, finding)];
      ranks.push_back(process.trace->run.rank.value_or(static_cast<int>(at)));
      return ranks.size() > 1;
    });
  }

  const bool ranked = std::any_of(processes.begin(), processes.end(), [](const Examination& process) {
    return process.trace->run.rank.has_value();
  });
  if (!ranked) return;
  // One rank's crash takes the others down with it.
  const bool explained = std::any_of(processes.begin(), processes.end(), [](const Examination& process) {
    return process.diagnosis.failure_explained;
  });
  for (Examination& process : processes) {
    process.diagnosis.failure_explained = explained;
    for (Finding& finding : process.diagnosis.findings) {
      finding.ranks = ranks_by_finding[key_of(process, finding)];
      std::sort(finding.ranks.begin(), finding.ranks.end());
      if (is_non_finite(finding) && !receivers.empty()) {
        finding.evidence.push_back("averaging the gradients then hands it to " + ranks_text(receivers));
      }
      const bool everywhere = finding.ranks.size() == processes.size();
      finding.message.insert(end_of_effect(finding.message),
                             everywhere ? " on every rank" : " on " + ranks_text(finding.ranks) + " only");
    }
  }
}

}  // namespace whygrad::analysis
