#include "app/session/proof_folder.hpp"

#include <tuple>
#include <type_traits>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "app/session/session.hpp"
#include "importers/trace/trace_file.hpp"
#include "viz/report/output_file.hpp"

namespace whygrad::session {
namespace {

using Packed = nlohmann::json;

// CBOR, since neither a path nor a file need be UTF-8.
std::string tried_fixes_path(const std::string& folder) { return folder + "/fixes.cbor"; }

// Each record is an array of its members, which are listed once for both directions.
template <typename Record>
auto members_of(Record& it) {
  using Plain = std::remove_const_t<Record>;
  if constexpr (std::is_same_v<Plain, analysis::Fix>) {
    return std::tie(it.title, it.effect, it.change, it.edits, it.hunks, it.proved, it.evidence,
                    it.copies_private_text);
  } else if constexpr (std::is_same_v<Plain, edits::Edit>) {
    return std::tie(it.file, it.span.line, it.span.column, it.span.end_line, it.span.end_column,
                    it.replacement);
  } else if constexpr (std::is_same_v<Plain, edits::Hunk>) {
    return std::tie(it.file, it.line, it.removed, it.added);
  } else {
    return std::tie(it.name, it.path, it.bytes);
  }
}

template <typename Value>
concept RecordList = std::is_aggregate_v<typename Value::value_type>;

template <typename Value>
Packed packed(const Value& value) {
  if constexpr (RecordList<Value>) {
    Packed records = Packed::array();
    for (const auto& record : value) {
      std::apply([&](const auto&... member) { records.push_back(Packed::array({packed(member)...})); },
                 members_of(record));
    }
    return records;
  } else {
    return value;
  }
}

template <typename Value>
void unpack(const Packed& saved, Value& value) {
  if constexpr (RecordList<Value>) {
    for (const Packed& record : saved) {
      std::size_t next = 0;
      std::apply([&](auto&... member) { (unpack(record.at(next++), member), ...); },
                 members_of(value.emplace_back()));
    }
  } else {
    saved.get_to(value);
  }
}

}  // namespace

TriedFixes tried_fixes_of(const std::vector<analysis::Examination>& processes,
                          std::vector<FileAsRead> files) {
  TriedFixes tried{.files = std::move(files)};
  for (const analysis::Examination& process : processes) {
    for (const analysis::Finding& finding : process.diagnosis.findings)
      tried.by_fingerprint.emplace(finding.fingerprint, finding.fixes);
  }
  return tried;
}

void write_tried_fixes(const std::string& folder, const TriedFixes& tried) {
  Packed saved = {{"fixes", Packed::object()}, {"files", packed(tried.files)}};
  for (const auto& [fingerprint, fixes] : tried.by_fingerprint) saved["fixes"][fingerprint] = packed(fixes);
  std::string bytes;
  Packed::to_cbor(saved, bytes);
  report::write_file(tried_fixes_path(folder), bytes);
}

TriedFixes read_tried_fixes(const std::string& folder) {
  const Input file = read_input(tried_fixes_path(folder));
  TriedFixes tried;
  try {
    const Packed saved = Packed::from_cbor(file.bytes);
    for (const auto& entry : saved.at("fixes").items())
      unpack(entry.value(), tried.by_fingerprint[entry.key()]);
    unpack(saved.at("files"), tried.files);
  } catch (const Packed::exception&) {
    throw trace::InputError(fmt::format("`{}` is damaged, or was written by another version", file.name));
  }
  return tried;
}

std::string proof_trace_path(const std::string& folder, const std::string& fingerprint, std::size_t fix) {
  return fmt::format("{}/{}.{}{}", folder, fingerprint, fix, trace_file::extension);
}

}  // namespace whygrad::session
