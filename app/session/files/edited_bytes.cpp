#include "app/session/files/edited_bytes.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "engine/edits/text.hpp"
#include "engine/trace/notebook_cell.hpp"
#include "importers/dsl/decode.hpp"
#include "importers/notebook/notebook.hpp"
#include "importers/notebook/saved_source.hpp"

namespace whygrad::session {
namespace {

using edits::Edit;

[[noreturn]] void refuse_edits(const std::string& name, const std::string& reason, std::string help = {}) {
  throw trace::InputError(fmt::format("cannot edit `{}`: {}", name, reason), {}, std::move(help));
}

// The edits of each file or cell, in order of place.
std::map<std::string, std::vector<Edit>> edits_by_part(const std::string& name, std::vector<Edit> edits) {
  std::ranges::stable_sort(edits, {}, &Edit::span);
  std::map<std::string, std::vector<Edit>> parts;
  for (Edit& edit : edits) {
    if (!is_edit_of(edit, name)) continue;
    std::vector<Edit>& earlier = parts[edit.file];
    const trace::Span last = earlier.empty() ? trace::Span() : earlier.back().span;
    if (std::pair(edit.span.line, edit.span.column) < std::pair(last.end_line, last.end_column))
      refuse_edits(edit.file, fmt::format("two edits overlap in line {}", edit.span.line));
    earlier.push_back(std::move(edit));
  }
  return parts;
}

std::vector<Edit> edits_of_notebook(const std::string& name, const edits::Text& text,
                                    std::map<std::string, std::vector<Edit>> parts,
                                    const trace::Limits& limits) {
  const json::Value document = json::parse(text.whole(), limits);
  std::vector<Edit> edits;
  for (const dsl::CodeCell& code : notebook::code_cells(document, text.whole(), name)) {
    const auto part = parts.extract(code.cell->path());
    if (part.empty()) continue;
    edits.push_back(notebook::as_edit_of_file(notebook::source_of_cell(document, code.cell->number), text,
                                              part.mapped()));
    edits.back().file = name;
  }
  if (!parts.empty()) refuse_edits(parts.begin()->first, "the notebook has no such code");
  return edits;
}

// Reads a file from front to back, by offsets in its decoded text.
class FileCursor {
 public:
  FileCursor(std::string_view bytes, const dsl::Encoding& encoding)
      : encoding_(encoding), bytes_(bytes), unicode_(encoding.to_utf8(bytes)) {}

  // The bytes from the present place to that one.
  std::string_view take_until(std::size_t text_offset) {
    for (; text_offset_ < text_offset; ++text_offset_)
      unicode_offset_ += unicode_.compare(unicode_offset_, 2, "\r\n") == 0 ? 2 : 1;
    const std::size_t begin = std::exchange(byte_offset_, encoding_.bytes_for(bytes_, unicode_offset_));
    return bytes_.substr(begin, byte_offset_ - begin);
  }

  std::string_view rest() const { return bytes_.substr(byte_offset_); }

  // That of the present line, or of the line before if it has none.
  std::string_view line_end() const {
    std::size_t at = unicode_.find_first_of("\r\n", unicode_offset_);
    if (at == std::string::npos) at = unicode_.find_last_of("\r\n");
    if (at == std::string::npos) return "\n";
    if (unicode_[at] == '\r') return unicode_[at + 1] == '\n' ? "\r\n" : "\r";
    return at > 0 && unicode_[at - 1] == '\r' ? "\r\n" : "\n";
  }

 private:
  const dsl::Encoding& encoding_;
  std::string_view bytes_;
  std::string unicode_;  // with the file's own line ends
  std::size_t text_offset_ = 0;
  std::size_t unicode_offset_ = 0;
  std::size_t byte_offset_ = 0;
};

std::string with_line_ends(std::string_view text, std::string_view line_end) {
  std::string spelt;
  for (const char& byte : text) spelt += byte == '\n' ? line_end : std::string_view(&byte, 1);
  return spelt;
}

std::string spliced_bytes(const Input& input, const edits::Text& text, const std::vector<Edit>& edits) {
  constexpr const char* save_as_utf8 = "save the file as UTF-8, and try again";
  const auto encoding = dsl::Encoding::of(input.bytes);
  FileCursor old(std::string_view(input.bytes).substr(encoding.mark_size()), encoding);
  std::string bytes = input.bytes.substr(0, encoding.mark_size());
  for (const Edit& edit : edits) {
    bytes += old.take_until(text.begin(edit.span));
    const std::optional<std::string> added =
        encoding.from_utf8(with_line_ends(edit.replacement, old.line_end()));
    if (!added)
      refuse_edits(input.name, fmt::format("{} lacks a character of the new text", encoding.name()),
                   save_as_utf8);
    bytes += *added;
    old.take_until(text.end(edit.span));
  }
  bytes += old.rest();
  // An edit could push a `coding:` line out of Python's sight, or join a lone `\r` to a `\n`.
  if (dsl::decode(bytes) != edits::apply_edits(input.name, text.whole(), edits))
    refuse_edits(input.name, "its encoding or its line ends would change the new text", save_as_utf8);
  return bytes;
}

}  // namespace

bool is_edit_of(const Edit& edit, std::string_view name) {
  return edit.file == name || edit.file.starts_with(fmt::format("{}:cell ", name));
}

std::string edited_bytes(const Input& input, const std::vector<Edit>& edits, const trace::Limits& limits) {
  std::map<std::string, std::vector<Edit>> parts = edits_by_part(input.name, edits);
  if (parts.empty()) return input.bytes;
  const edits::Text text(dsl::decode(input.bytes));
  if (parts.size() == 1 && parts.contains(input.name)) return spliced_bytes(input, text, parts[input.name]);
  return spliced_bytes(input, text, edits_of_notebook(input.name, text, std::move(parts), limits));
}

}  // namespace whygrad::session
