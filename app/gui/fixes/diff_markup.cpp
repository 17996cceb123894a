#include "app/gui/fixes/diff_markup.hpp"

#include <QFontMetrics>
#include <algorithm>
#include <limits>

#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/source/indentation.hpp"
#include "viz/graph/unicode.hpp"

namespace whygrad::gui {
namespace {

constexpr int context_lines = 2;
constexpr std::size_t most_brief_rows = 8;
constexpr qsizetype longest_diff_line = 2000;

struct DiffRow {
  enum class Kind : std::uint8_t { heading, kept, removed, added };

  Kind kind = Kind::kept;
  QString text;
  int number = 0;  // in the text that ran, so an added line has none
  // The part that differs from the line that it replaces, or is replaced by.
  qsizetype change_begin = 0;
  qsizetype change_end = 0;
};

bool splits_a_word(const QString& text, qsizetype at) {
  const auto in_word = [](QChar character) {
    return character.isLetterOrNumber() || character == '_' || character.isSurrogate();
  };
  return at > 0 && at < text.size() && in_word(text[at - 1]) && in_word(text[at]);
}

void mark_difference(DiffRow& removed, DiffRow& added) {
  const QString& before = removed.text;
  const QString& after = added.text;
  qsizetype head =
      std::mismatch(before.begin(), before.end(), after.begin(), after.end()).first - before.begin();
  while (splits_a_word(before, head) || splits_a_word(after, head)) --head;
  qsizetype tail =
      std::mismatch(before.rbegin(), before.rend() - head, after.rbegin(), after.rend() - head).first -
      before.rbegin();
  while (tail > 0 &&
         (splits_a_word(before, before.size() - tail) || splits_a_word(after, after.size() - tail)))
    --tail;
  for (DiffRow* row : {&removed, &added}) {
    row->change_begin = head;
    row->change_end = row->text.size() - tail;
  }
}

QString diff_line(std::string_view line) { return to_qt(graph::printable(line)).left(longest_diff_line); }

void add_changed_rows(const edits::Hunk& hunk, std::vector<DiffRow>& rows) {
  const std::size_t first = rows.size();
  int number = hunk.line;
  for (const std::string& line : hunk.removed)
    rows.push_back({DiffRow::Kind::removed, diff_line(line), number++});
  for (const std::string& line : hunk.added) rows.push_back({DiffRow::Kind::added, diff_line(line)});
  if (hunk.removed.size() != hunk.added.size()) return;
  for (std::size_t pair = 0; pair < hunk.added.size(); ++pair)
    mark_difference(rows[first + pair], rows[first + hunk.removed.size() + pair]);
}

// Empty also if a recorder left the line out.
QString quoted_line(const trace::Trace& trace, const std::string& path, int number) {
  for (const trace::SourceFile& file : trace.files) {
    if (trace.text(file.path) == path) return diff_line(trace.source_line(file.path, number));
  }
  return {};
}

std::vector<DiffRow> diff_rows(const trace::Trace& trace, const std::vector<edits::Hunk>& hunks,
                               int context) {
  const bool names_files = context > 0 || std::ranges::any_of(hunks, [&](const edits::Hunk& hunk) {
                             return hunk.file != hunks.front().file;
                           });
  // A job's file may have been edited between its recording and its proof.
  for (const edits::Hunk& hunk : hunks) {
    const QString recorded = quoted_line(trace, hunk.file, hunk.line);
    if (!hunk.removed.empty() && !diff_line(hunk.removed.front()).startsWith(recorded)) context = 0;
  }
  std::vector<DiffRow> rows;
  int next_line = 1;  // the first that no row has shown
  for (auto hunk = hunks.begin(); hunk != hunks.end(); ++hunk) {
    const auto is_quoted = [&](int number) { return !quoted_line(trace, hunk->file, number).isEmpty(); };
    const auto keep = [&](int number) {
      rows.push_back({DiffRow::Kind::kept, quoted_line(trace, hunk->file, number), number});
    };
    const bool begins_file = hunk == hunks.begin() || hunk->file != std::prev(hunk)->file;
    if (begins_file) next_line = 1;
    int first = hunk->line;
    while (first > std::max(next_line, hunk->line - context) && is_quoted(first - 1)) --first;
    if (begins_file ? names_files : first > next_line)
      rows.push_back({DiffRow::Kind::heading, begins_file ? to_qt(hunk->file) : "…"});
    for (; first < hunk->line; ++first) keep(first);
    add_changed_rows(*hunk, rows);

    next_line = hunk->line + static_cast<int>(hunk->removed.size());
    int end = next_line + context;
    if (const auto next = std::next(hunk); next != hunks.end() && next->file == hunk->file)
      end = std::min(end, next->line);
    for (; next_line < end && is_quoted(next_line); ++next_line) keep(next_line);
  }
  return rows;
}

qsizetype shared_indentation(const std::vector<DiffRow>& rows) {
  qsizetype least = std::numeric_limits<qsizetype>::max();
  for (const DiffRow& row : rows) {
    if (row.kind != DiffRow::Kind::heading && !row.text.trimmed().isEmpty())
      least = std::min<qsizetype>(least, indentation_of(row.text));
  }
  return least;
}

// `digits` is the width of the line numbers, and 0 leaves them out.
QString row_markup(const DiffRow& row, qsizetype dedent, int digits) {
  if (row.kind == DiffRow::Kind::heading) return "<p>" + colored(escaped(row.text), theme().muted) + "</p>";
  const bool is_removed = row.kind == DiffRow::Kind::removed;
  const bool is_kept = row.kind == DiffRow::Kind::kept;
  const QColor color = is_removed ? theme().error : theme().healthy;
  const QString number =
      digits == 0 ? QString()
                  : (row.number > 0 ? QString::number(row.number) : "").rightJustified(digits) + ' ';
  const QString sign = is_kept ? "  " : is_removed ? "- " : "+ ";
  const qsizetype begin = std::max(row.change_begin, dedent);
  const qsizetype end = std::max(row.change_end, begin);
  const QString code = escaped(row.text.left(begin).mid(dedent)) +
                       "<span style=\"background-color:" + tint(color, 0.34).name() + "\">" +
                       escaped(row.text.left(end).mid(begin)) + "</span>" + escaped(row.text.mid(end));
  // A line that wraps goes on below its code, not below its sign.
  const int hanging = QFontMetrics(code_font()).horizontalAdvance(number + sign);
  return QString(
             "<p style=\"white-space:pre-wrap; font-family:'%1'; margin-left:%2px; text-indent:-%2px;%3\">")
             .arg(code_font().family(), QString::number(hanging),
                  is_kept ? "" : "background-color:" + tint(color, 0.12).name()) +
         colored(number, theme().muted) + colored(sign, color) + code + "</p>";
}

}  // namespace

QString diff_markup(const trace::Trace& trace, const std::vector<edits::Hunk>& hunks, DiffDetail detail) {
  const bool is_full = detail == DiffDetail::full;
  std::vector<DiffRow> rows = diff_rows(trace, hunks, is_full ? context_lines : 0);
  if (!is_full && rows.size() > most_brief_rows + 1) {
    const auto left_out = std::count_if(rows.begin() + most_brief_rows, rows.end(), [](const DiffRow& row) {
      return row.kind != DiffRow::Kind::heading;
    });
    rows.resize(most_brief_rows);
    rows.push_back({DiffRow::Kind::heading, "and " + counted(left_out, "more line")});
  }
  int digits = 0;
  for (const DiffRow& row : rows) {
    if (is_full) digits = std::max(digits, static_cast<int>(QString::number(row.number).size()));
  }
  const qsizetype dedent = shared_indentation(rows);
  QString markup;
  for (const DiffRow& row : rows) markup += row_markup(row, dedent, digits);
  return markup;
}

}  // namespace whygrad::gui
