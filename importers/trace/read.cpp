#include <cctype>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engine/trace/input_error.hpp"
#include "importers/trace/gzip_lines.hpp"
#include "importers/trace/trace_builder.hpp"
#include "importers/trace/trace_file.hpp"

namespace whygrad::trace_file {
namespace {

// Which half of a surrogate pair the text begins with, as an escape: 1, 2, or 0 for neither.
int surrogate_half(std::string_view text) {
  if (text.size() < 6 || !(text.starts_with("\\ud") || text.starts_with("\\uD"))) return 0;
  const int digit = std::tolower(static_cast<unsigned char>(text[3]));
  if (digit == '8' || digit == '9' || digit == 'a' || digit == 'b') return 1;
  return digit >= 'c' && digit <= 'f' ? 2 : 0;
}

// Python spells a byte that it could not decode, as in a file's name, as half of a surrogate pair.
std::string without_lone_surrogates(std::string_view line) {
  std::string mended(line);
  for (std::size_t at = line.find('\\'); at != std::string_view::npos; at = line.find('\\', at + 2)) {
    const int half = surrogate_half(line.substr(at));
    if (half == 1 && surrogate_half(line.substr(at + 6)) == 2) {
      at += 6;
    } else if (half != 0) {
      mended.replace(at, 6, "\\ufffd");
    }
  }
  return mended;
}

nlohmann::json parse_record(std::string_view line) {
  nlohmann::json record = nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
  if (!record.is_discarded()) return record;
  const std::string mended = without_lone_surrogates(line);
  return nlohmann::json::parse(std::string_view(mended), nullptr, /*allow_exceptions=*/false);
}

void read_header(LineReader& lines, TraceBuilder& builder) {
  const nlohmann::json json = parse_record(lines.next().value_or(""));
  const Field header(&json, "header");
  if (!json.is_object() && (lines.ended_mid_line() || !lines.next())) {
    throw trace::InputError("the trace is cut off before its first record");
  }
  if (!json.is_object() || header["format"].text() != format_name) {
    throw trace::InputError("this is not a whygrad trace", {}, "`whygrad run --save FILE` makes one");
  }
  if (const std::int64_t version = header["version"].required().integer(1); version > format_version) {
    throw trace::InputError(
        fmt::format("the trace has format version {}, and this whygrad reads up to version {}", version,
                    format_version),
        {}, "open it with a newer whygrad");
  }
  builder.add_header(header);
}

}  // namespace

bool is_trace(std::string_view bytes) {
  constexpr std::size_t opening = 32;
  return is_gzip(bytes) ||
         (bytes.starts_with('{') && bytes.substr(0, opening).find(format_name) != std::string_view::npos);
}

trace::Trace read(std::string_view bytes, const trace::Limits& limits, trace::Progress* progress) {
  LineReader lines(bytes, limits);
  TraceBuilder builder(limits);
  std::int64_t line_number = 1;
  try {
    read_header(lines, builder);
    // Reading on past the end record makes zlib verify the checksum.
    while (const std::optional<std::string_view> line = lines.next()) {
      ++line_number;
      if (builder.ended() || line->find_first_not_of(" \t\r") == std::string_view::npos) continue;
      const nlohmann::json record = parse_record(*line);
      if (!record.is_object() && lines.ended_mid_line()) break;
      if (!record.is_object()) throw BadRecord("it is not a JSON object");
      builder.add(Field(&record, "record"));
      if (!progress) continue;
      progress->ops = static_cast<std::int64_t>(builder.node_count());
      if (progress->cancelled) throw trace::InputError("reading the trace was cancelled");
    }
  } catch (const BadRecord& error) {
    throw trace::InputError(
        fmt::format("line {} of the trace cannot be read: {}", line_number, error.what()));
  }
  return std::move(builder).finish();
}

}  // namespace whygrad::trace_file
