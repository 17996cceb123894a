#include "engine/syntax/unwrap.hpp"

#include <algorithm>
#include <vector>

#include "engine/trace/text.hpp"

namespace whygrad::syntax {
namespace {

using Lines = std::vector<std::string>;

std::string_view trimmed(std::string_view line) {
  const std::size_t first = line.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return line.substr(first, line.find_last_not_of(" \t") - first + 1);
}

// Docstrings hold fences and prompts too, and those do not count.
bool any_outside_docstrings(const Lines& lines, bool (*matches)(std::string_view)) {
  std::string_view open;
  for (const std::string_view line : lines) {
    if (open.empty() && matches(line)) return true;
    for (std::size_t at = 0; at + 3 <= line.size(); ++at) {
      const std::string_view three = line.substr(at, 3);
      if (open.empty() ? three != R"(""")" && three != "'''" : three != open) continue;
      open = open.empty() ? three : std::string_view();
      at += 2;
    }
  }
  return false;
}

bool is_fence(std::string_view line) {
  return trimmed(line).starts_with("```") || trimmed(line).starts_with("~~~");
}

std::string_view fence_language(std::string_view line) {
  return trimmed(line.substr(std::min(line.size(), line.find_first_not_of(" \t`~"))));
}

bool is_python_fence(std::string_view line) {
  if (!is_fence(line)) return false;
  const std::string_view language = fence_language(line);
  return language.starts_with("py") || language.starts_with("Py") || language.starts_with("ipython") ||
         language == "wg";
}

// Beside blocks that are marked as Python, the unmarked ones hold output.
void keep_fenced_code(Lines& lines) {
  const bool marked = std::any_of(lines.begin(), lines.end(), is_python_fence);
  bool inside = false;
  bool is_code = false;
  for (std::string& line : lines) {
    const bool fence = is_fence(line);
    if (fence) {
      inside = !inside;
      const std::string_view language = fence_language(line);
      is_code = inside && (marked ? is_python_fence(line) : language.empty() || language == "json");
    }
    if (fence || !is_code) line.clear();
  }
}

bool is_first_prompt(std::string_view line) {
  const std::string_view text = trimmed(line);
  return text.starts_with(">>>") || (text.starts_with("In [") && text.find("]:") != std::string_view::npos);
}

// Where the code begins, or 0 if the line has no prompt.
std::size_t prompt_end(std::string_view line) {
  const std::string_view text = trimmed(line);
  if (!is_first_prompt(line) && !text.starts_with("...")) return 0;
  const std::size_t start = line.find_first_not_of(" \t");
  if (text.starts_with("In [")) return line.find("]:") + 2;
  return start + (text.starts_with("...:") ? 4 : 3);
}

void keep_prompted_code(Lines& lines) {
  for (std::string& line : lines) {
    const std::size_t end = prompt_end(line);
    if (end == 0) {
      line.clear();
    } else {
      line.replace(0, end, end, ' ');
    }
  }
}

}  // namespace

std::string unwrap(std::string_view text) {
  Lines lines = trace::split_lines(text);
  if (any_outside_docstrings(lines, is_fence)) keep_fenced_code(lines);
  if (any_outside_docstrings(lines, is_first_prompt)) keep_prompted_code(lines);
  std::string code;
  for (const std::string& line : lines) code.append(line).push_back('\n');
  return code;
}

}  // namespace whygrad::syntax
