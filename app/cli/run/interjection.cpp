#include "app/cli/run/interjection.hpp"

#include <cstdio>
#include <cstdlib>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "engine/trace/text.hpp"
#include "viz/report/terminal.hpp"

namespace whygrad::cli {
namespace {

// Opens rows above the cursor's line and fills them. That line and the cursor's column stay as they are, so a
// bar that redraws itself with `\r` or backspaces, a prompt or half a line of output all carry on
// undisturbed.
std::string above_the_cursor(const std::vector<std::string>& lines) {
  std::string text;
  // Unlike a newline, "index" keeps the column. It scrolls if there is no room below.
  for (std::size_t row = 0; row < lines.size(); ++row) text += "\033D";
  // Up again, save the cursor, insert the rows, and let no long word wrap into a row more.
  text += fmt::format("\033[{0}A\0337\033[{0}L\033[?7l", lines.size());
  for (const std::string& line : lines) text += fmt::format("\r\033[K{}\r\n", line);
  return text + fmt::format("\033[?7h\0338\033[{}B", lines.size());
}

// 0 unless standard error is a terminal that can move its cursor.
std::size_t terminal_rows() {
  const char* kind = std::getenv("TERM");
  winsize size{};
  const bool is_able = kind != nullptr && std::string_view(kind) != "dumb";
  return is_able && ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_row : 0;
}

}  // namespace

void interject(const Announcement& error, const std::string& consequence, Color color) {
  using report::Style;
  report::Terminal out(terminal_options(color, STDERR_FILENO));
  out.write("whygrad: ").write(fmt::format("error[{}]", error.rule), Style::error).write(": ", Style::strong);
  out.prose(error.message, Style::strong);
  if (!error.place.empty()) out.write(" --> ", Style::frame).prose(error.place);
  if (!consequence.empty()) out.write("whygrad: ").prose(consequence);

  std::vector<std::string> lines = trace::split_lines(out.text());
  std::erase(lines, "");
  // In a log nothing tells whether the job has ended its line.
  const std::string text = lines.size() < terminal_rows() ? above_the_cursor(lines) : "\n" + out.text();
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace whygrad::cli
