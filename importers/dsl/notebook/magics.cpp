#include "importers/dsl/notebook/magics.hpp"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "engine/syntax/utf8.hpp"
#include "importers/dsl/notebook/line_scanner.hpp"

namespace whygrad::dsl {
namespace {

constexpr std::string_view magic_blanks = " \t";
constexpr std::size_t nowhere = std::string_view::npos;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

std::size_t past_blanks(std::string_view line, std::size_t from = 0) {
  return std::min(line.find_first_not_of(magic_blanks, from), line.size());
}

std::size_t past_word(std::string_view line, std::size_t from) {
  return std::min(line.find_first_of(magic_blanks, from), line.size());
}

bool holds_no_code(std::string_view line) {
  const std::size_t first = past_blanks(line);
  return first == line.size() || line[first] == '#';
}

MagicKind kind_of_line_magic(std::string_view name, std::string_view arguments) {
  if (is_among(name, {"%time", "%prun", "%memit", "%lprun", "%mprun"})) return MagicKind::run;
  if (name == "%timeit") return MagicKind::repeat;
  const bool changes_names = is_among(name, {"%run", "%load", "%loadpy", "%paste", "%cpaste", "%rerun",
                                             "%reset", "%reset_selective", "%xdel", "%pylab", "%autocall"}) ||
                             (name == "%store" && arguments.starts_with("-r")) ||
                             (name == "%tensorflow_version" && arguments.starts_with('1'));
  return changes_names ? MagicKind::refused : MagicKind::idle;
}

MagicKind kind_of_cell_magic(std::string_view name, std::string_view arguments) {
  name.remove_prefix(2);
  if (is_among(name, {"time", "prun", "memit"})) return MagicKind::run;
  if (name == "timeit") return MagicKind::repeat;
  if (name == "capture") return MagicKind::capture;
  if (is_among(name, {"python", "python2", "python3", "pypy"}) ||
      (name == "script" && arguments.find("python") != nowhere)) {
    return MagicKind::foreign;
  }
  const bool is_other_language =
      is_among(name, {"bash",  "sh",       "shell", "script", "system",    "sx",         "!",
                      "cmd",   "perl",     "ruby",  "html",   "HTML",      "javascript", "js",
                      "latex", "markdown", "svg",   "SVG",    "writefile", "file"});
  return is_other_language ? MagicKind::idle : MagicKind::refused;
}

// Where the Python begins in `%timeit -n 10 -r3 -q f(x)`.
std::size_t past_options(std::string_view name, std::string_view line, std::size_t at) {
  const std::string_view with_value = name.ends_with("timeit")  ? "nrpv"
                                      : name.ends_with("memit") ? "rti"
                                      : name.ends_with("prun")  ? "lsTDfmu"
                                                                : "";
  for (at = past_blanks(line, at); line.substr(at).starts_with('-'); at = past_blanks(line, at)) {
    const std::string_view option = line.substr(at, past_word(line, at) - at);
    if (with_value.empty() && !option.starts_with("--")) break;  // `%time -x` negates
    at += option.size();
    if (option.size() == 2 && with_value.find(option[1]) != nowhere)
      at = past_word(line, past_blanks(line, at));
  }
  return at;
}

// `?tf.round`, `tf.round??`
bool asks_for_help(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(magic_blanks) + 1);
  const auto is_in_name = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 ||
           std::string_view("_.*?[]-").find(static_cast<char>(c)) != nowhere;
  };
  return text.starts_with('?') || (text.ends_with('?') && std::all_of(text.begin(), text.end(), is_in_name));
}

// IPython takes `pip install x` for a magic if it is all that a cell holds.
bool is_bare_command(std::string_view text) {
  const std::size_t end = past_word(text, 0);
  const std::size_t next = past_blanks(text, end);
  if (next == text.size()) return is_among(text.substr(0, end), {"ls", "pwd"});
  return is_among(text.substr(0, end), {"pip", "conda", "ls", "cd", "cat", "mkdir", "rm", "cp", "mv"}) &&
         text.find(" = ") == nowhere && std::string_view("=(,").find(text[next]) == nowhere;
}

// Where the magic begins in `a, b = !command` or `a = %magic`.
std::size_t assigned_magic(std::string_view line) {
  const std::size_t sign = line.find_first_of("=#'\"");
  if (sign == nowhere || line[sign] != '=') return nowhere;
  const std::size_t at = past_blanks(line, sign + 1);
  return at + 1 < line.size() && (line[at] == '!' || line[at] == '%') ? at : nowhere;
}

class MagicRemover {
 public:
  explicit MagicRemover(std::vector<std::string> lines) : lines_(std::move(lines)) {}

  CodeWithoutMagics run(bool is_cell) {
    if (is_cell) take_cell_magics();
    const bool is_one_line =
        is_cell && std::count_if(lines_.begin(), lines_.end(),
                                 [](const std::string& line) { return !holds_no_code(line); }) == 1;
    for (; row_ < lines_.size(); ++row_) {
      if (scanner_.starts_statement()) take_line_magic(is_one_line);
      scanner_.take(lines_[row_]);
    }
    for (const std::string& line : lines_) result_.code.append(line).push_back('\n');
    return std::move(result_);
  }

 private:
  Magic magic_at(std::size_t at) const {
    const std::string_view line = lines_[row_];
    const std::size_t end = line[at] == '!' ? at + 1 : past_word(line, at);
    const auto column = [&](std::size_t byte) {
      return static_cast<int>(utf8::length(line.substr(0, byte))) + 1;
    };
    const int number = static_cast<int>(row_) + 1;
    return {.name = std::string(line.substr(at, end - at)),
            .arguments = std::string(line.substr(past_blanks(line, end))),
            .span = {number, column(at), number, column(end)}};
  }

  // Keeps the Python behind the magic and its options at its columns.
  void leave_marker_before_code(const Magic& magic, std::size_t at) {
    std::string& line = lines_[row_];
    const std::size_t length = past_options(magic.name, line, at + magic.name.size()) - at;
    const std::size_t columns = utf8::length(std::string_view(line).substr(at, length));
    line.replace(at, length, "_" + std::string(columns - 1, ' '));
    result_.line_magics.push_back(magic);
  }

  // With the lines that continue it.
  void replace_rest(std::size_t at, std::string_view replacement) {
    bool continued = lines_[row_].ends_with('\\');
    lines_[row_].replace(at, nowhere, replacement);
    for (std::size_t next = row_ + 1; continued && next < lines_.size(); ++next) {
      continued = lines_[next].ends_with('\\');
      lines_[next].clear();
    }
  }

  void take_cell_magics() {
    for (; row_ < lines_.size(); ++row_) {
      if (holds_no_code(lines_[row_])) continue;
      const std::size_t at = past_blanks(lines_[row_]);
      if (lines_[row_].compare(at, 2, "%%") != 0) return;
      Magic magic = magic_at(at);
      magic.kind = kind_of_cell_magic(magic.name, magic.arguments);
      result_.cell_magics.push_back(magic);
      if (magic.kind == MagicKind::repeat) {
        // The rest of its line is Python, which sets the measurement up.
        magic.kind = MagicKind::run;
        leave_marker_before_code(magic, at);
      } else if (magic.kind == MagicKind::run || magic.kind == MagicKind::capture) {
        lines_[row_].clear();
      } else {
        lines_.resize(row_);
        return;
      }
    }
  }

  void take_line_magic(bool is_one_line) {
    const std::string_view line = lines_[row_];
    const std::size_t first = past_blanks(line);
    const std::string_view text = line.substr(first);
    if (text.starts_with('!') || asks_for_help(text) || (is_one_line && is_bare_command(text)))
      return skip_line(first);
    const std::size_t at = text.starts_with('%') ? first : assigned_magic(line);
    if (at == nowhere) return;

    Magic magic = magic_at(at);
    magic.kind = kind_of_line_magic(magic.name, magic.arguments);
    if (at != first && magic.name != "%time")
      magic.kind = is_among(magic.name, {"!", "%sx", "%system"}) ? MagicKind::shell : MagicKind::refused;
    if (magic.kind == MagicKind::idle) return skip_line(first);
    if (magic.kind == MagicKind::run || magic.kind == MagicKind::repeat)
      return leave_marker_before_code(magic, at);
    replace_rest(at, "_");
    result_.line_magics.push_back(std::move(magic));
  }

  // A block must not become empty.
  void skip_line(std::size_t first) {
    replace_rest(first, scanner_.opened_block() ? "pass" : "");
    result_.last_idle_line = static_cast<int>(row_) + 1;
  }

  std::vector<std::string> lines_;
  std::size_t row_ = 0;
  LineScanner scanner_;
  CodeWithoutMagics result_;
};

}  // namespace

CodeWithoutMagics take_out_magics(std::vector<std::string> lines, bool is_cell) {
  return MagicRemover(std::move(lines)).run(is_cell);
}

}  // namespace whygrad::dsl
