#include "importers/notebook/notebook.hpp"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include "engine/syntax/utf8.hpp"
#include "engine/trace/notebook_cell.hpp"

namespace whygrad::notebook {
namespace {

using trace::InputError;

// Null unless every member on the way exists.
const json::Value* member_at(const json::Value& object, std::initializer_list<std::string_view> path) {
  const json::Value* found = &object;
  for (const std::string_view key : path) found = found != nullptr ? found->find(key) : nullptr;
  return found;
}

void check_version(const json::Value& document, const std::string& name) {
  const json::Value& version = document.at("nbformat");
  if (version.as_integer() == 4) return;
  throw InputError(
      fmt::format("this notebook has format {}, and whygrad reads format 4", version.as_integer()),
      version.span, fmt::format("convert it: `jupyter nbconvert --to notebook --nbformat 4 {}`", name));
}

void check_language(const json::Value& document) {
  const json::Value* language = member_at(document, {"metadata", "kernelspec", "language"});
  if (language == nullptr) language = member_at(document, {"metadata", "language_info", "name"});
  if (language == nullptr || language->string.empty()) return;
  std::string lower = language->string;
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (lower.find("python") != std::string::npos) return;
  throw InputError(fmt::format("this notebook's kernel runs {}, and whygrad reads Python", language->string),
                   language->span);
}

bool is_tagged(const json::Value& cell, std::string_view tag) {
  const json::Value* tags = member_at(cell, {"metadata", "tags"});
  return tags != nullptr &&
         std::ranges::any_of(tags->items, [&](const json::Value& given) { return given.string == tag; });
}

// Splits the sources of cells into lines, and follows each through the text of the file.
class SourceReader {
 public:
  explicit SourceReader(std::string_view text) : text_(text) {}

  // A source is a string or a list of them, and neither need break where the lines do. Sources come in the
  // order of the file.
  void read(const json::Value& source, std::vector<std::string>& lines,
            std::vector<trace::SavedLine>& saved) {
    line_is_open_ = after_return_ = false;
    if (source.is(json::Kind::string)) return read_string(source, lines, saved);
    for (const json::Value& part : source.as_array()) read_string(part, lines, saved);
  }

 private:
  void advance() {
    const bool ends_line = utf8::next(text_, at_) == '\n';
    line_ += ends_line ? 1 : 0;
    column_ = ends_line ? 1 : column_ + 1;
  }

  // How many characters the file spends on this one, which comes next.
  int saved_length(char32_t code_point) const {
    const std::string_view rest = text_.substr(at_);
    if (rest.starts_with("\\u")) return code_point > 0xFFFF ? 12 : 6;
    return rest.starts_with('\\') ? 2 : 1;
  }

  void read_string(const json::Value& part, std::vector<std::string>& lines,
                   std::vector<trace::SavedLine>& saved) {
    const std::string& code = part.as_string();
    while (at_ < text_.size() && std::pair(line_, column_) <= std::pair(part.span.line, part.span.column))
      advance();
    for (std::size_t position = 0; position < code.size();) {
      const char32_t code_point = utf8::next(code, position);
      const bool ends_return = std::exchange(after_return_, code_point == '\r') && code_point == '\n';
      if (!line_is_open_ && !ends_return) {
        lines.emplace_back();
        saved.push_back({line_, column_});
        columns_ = 0;
      }
      const int length = saved_length(code_point);
      line_is_open_ = code_point != '\n' && code_point != '\r';
      if (line_is_open_) {
        utf8::append(lines.back(), code_point);
        saved.back().escapes.insert(saved.back().escapes.end(), length - 1, ++columns_);
      }
      for (int taken = 0; taken < length && at_ < text_.size(); ++taken) advance();
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
  int line_ = 1;
  int column_ = 1;
  int columns_ = 0;  // of the cell's line so far
  bool line_is_open_ = false;
  bool after_return_ = false;
};

}  // namespace

bool is_notebook(const json::Value& document) {
  return document.find("nbformat") != nullptr ||
         (document.find("cells") != nullptr && document.find("metadata") != nullptr);
}

std::vector<dsl::CodeCell> code_cells(const json::Value& document, std::string_view text,
                                      const std::string& name) {
  check_version(document, name);
  check_language(document);
  std::vector<dsl::CodeCell> cells;
  SourceReader reader(text);
  int number = 0;
  for (const json::Value& cell : document.at("cells").as_array()) {
    ++number;
    const std::string& type = cell.at("cell_type").as_one_of({"code", "markdown", "raw"});
    if (type != "code" || is_tagged(cell, "skip-execution")) continue;
    trace::NotebookCell place{name, number};
    std::vector<std::string> lines;
    reader.read(cell.at("source"), lines, place.saved_lines);
    if (lines.empty()) continue;
    cells.push_back({std::make_shared<trace::NotebookCell>(std::move(place)), std::move(lines),
                     is_tagged(cell, "raises-exception")});
  }
  if (cells.empty()) throw InputError("this notebook has no code to run");
  return cells;
}

}  // namespace whygrad::notebook
