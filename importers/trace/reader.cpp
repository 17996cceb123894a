#include "importers/trace/reader.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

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

void check_header(const nlohmann::json& json) {
  const Field header(&json, "header");
  if (!json.is_object() || header["format"].text() != format_name) {
    throw trace::InputError("this is not a whygrad trace", {}, "`whygrad run --save FILE` makes one");
  }
  if (const std::int64_t version = header["version"].required().integer(1); version > format_version) {
    throw trace::InputError(
        fmt::format("the trace has format version {}, and this whygrad reads up to version {}", version,
                    format_version),
        {}, "open it with a newer whygrad");
  }
}

}  // namespace

bool is_trace(std::string_view bytes) {
  constexpr std::size_t opening = 32;
  return is_gzip(bytes) ||
         (bytes.starts_with('{') && bytes.substr(0, opening).find(format_name) != std::string_view::npos);
}

struct Reader::State {
  explicit State(const trace::Limits& limits) : lines(limits), builder(limits) {}

  News take_line(std::string_view line, bool is_whole);
  News news_of(std::string_view kind);

  LineReader lines;
  TraceBuilder builder;
  std::int64_t line_number = 0;
  bool has_header = false;
  bool has_ops = false;      // since the last query
  bool follows_ops = false;  // the last query did
};

News Reader::State::take_line(std::string_view line, bool is_whole) {
  ++line_number;
  if (builder.ended() || (has_header && line.find_first_not_of(" \t\r") == std::string_view::npos))
    return News::none;
  const nlohmann::json json = parse_record(line);
  try {
    if (has_header) {
      if (!json.is_object() && !is_whole) return News::none;
      if (!json.is_object()) throw BadRecord("it is not a JSON object");
      const Field record(&json, "record");
      builder.add(record);
      return news_of(record["record"].text());
    }
    // Whether a broken first line is a part of a header, or some other text, shows by what follows it.
    if (line_number == 1 && !json.is_object()) return News::none;
    check_header(line_number == 1 ? json : nlohmann::json());
    builder.add_header(Field(&json, "header"));
    has_header = true;
    return News::none;
  } catch (const BadRecord& error) {
    throw trace::InputError(
        fmt::format("line {} of the trace cannot be read: {}", line_number, error.what()));
  }
}

News Reader::State::news_of(std::string_view kind) {
  if (kind == "history" || kind == "coverage") return News::none;
  if (kind == "end") return News::end;
  has_ops |= kind == "node";
  if (kind == "query") follows_ops = std::exchange(has_ops, false);
  return follows_ops && (kind == "query" || kind == "optimizer_step") ? News::ops : News::gradients;
}

Reader::Reader(const trace::Limits& limits) : state_(std::make_unique<State>(limits)) {}
Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;
Reader::~Reader() = default;

News Reader::add(std::string_view bytes, trace::Progress* progress) {
  News news = News::none;
  state_->lines.add(bytes);
  // Reading on past the end record makes zlib verify the checksum.
  while (const std::optional<std::string_view> line = state_->lines.next()) {
    news = std::max(news, state_->take_line(*line, true));
    if (progress == nullptr) continue;
    progress->ops = static_cast<std::int64_t>(state_->builder.unfinished().nodes.size());
    if (progress->cancelled) throw trace::InputError("reading the trace was cancelled");
  }
  return news;
}

bool Reader::has_header() const { return state_->has_header; }

bool Reader::has_ended() const { return state_->builder.ended(); }

std::int64_t Reader::steps() const {
  const trace::Trace& trace = state_->builder.unfinished();
  if (trace.run.steps) return trace.run.steps->count;
  return trace.queries.empty()
             ? 0
             : trace.queries[static_cast<trace::QueryId>(trace.queries.size() - 1)].step + 1;
}

const std::vector<trace::HistorySpan>& Reader::history() const {
  return state_->builder.unfinished().history;
}

RunProgress Reader::progress_in(std::string_view text) const {
  RunProgress progress;
  try {
    LineReader lines(text, {});
    while (const std::optional<std::string_view> line = lines.next()) {
      const nlohmann::json json = parse_record(*line);
      if (!json.is_object()) break;
      const Field record(&json, "record");
      if (record["record"].text() == "coverage") progress.steps = record["steps"].step();
      if (record["record"].text() == "history")
        progress.open_spans.push_back(state_->builder.history_span(record));
    }
  } catch (const std::exception&) {
    return progress;  // the trace lags behind, and the next reading will do
  }
  return progress;
}

trace::Trace Reader::so_far() const { return TraceBuilder(state_->builder).finish(); }

trace::Trace Reader::finish() && {
  state_->lines.close();
  while (const std::optional<std::string_view> line = state_->lines.next()) state_->take_line(*line, false);
  if (!has_header()) throw trace::InputError("the trace is cut off before its first record");
  return std::move(state_->builder).finish();
}

trace::Trace read(std::string_view bytes, const trace::Limits& limits, trace::Progress* progress) {
  Reader reader(limits);
  reader.add(bytes, progress);
  return std::move(reader).finish();
}

}  // namespace whygrad::trace_file
