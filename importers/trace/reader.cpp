#include "importers/trace/reader.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "engine/trace/input_error.hpp"
#include "importers/trace/gzip_lines.hpp"
#include "importers/trace/line_parser.hpp"
#include "importers/trace/trace_builder.hpp"
#include "importers/trace/trace_file.hpp"

namespace whygrad::trace_file {
namespace {

void check_header(const Field& header) {
  if (!header.is_object() || header["format"].text() != format_name) {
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
  State(const trace::Limits& limits, Keeping what) : keeping(what), lines(limits), builder(limits) {}

  News take_line(std::string_view line, bool is_whole);
  News news_of(std::string_view kind);

  Keeping keeping;
  LineReader lines;
  LineParser parser;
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
  const Field record = parser.parse(line, has_header ? "record" : "header");
  try {
    if (has_header) {
      if (!record.is_object() && !is_whole) return News::none;
      if (!record.is_object()) throw BadRecord("it is not a JSON object");
      if (keeping == Keeping::records) builder.add(record);
      return news_of(record["record"].text());
    }
    // Whether a broken first line is a part of a header, or some other text, shows by what follows it.
    if (line_number == 1 && !record.is_object()) return News::none;
    check_header(line_number == 1 ? record : Field(std::nullopt, "header"));
    builder.add_header(record);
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

Reader::Reader(const trace::Limits& limits, Keeping keeping)
    : state_(std::make_unique<State>(limits, keeping)) {}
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
    LineParser parser;
    while (const std::optional<std::string_view> line = lines.next()) {
      const Field record = parser.parse(*line, "record");
      if (!record.is_object()) break;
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
