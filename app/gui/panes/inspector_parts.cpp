#include "app/gui/panes/inspector_parts.hpp"

#include <QRegularExpression>
#include <algorithm>

#include "app/gui/look/icons.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"

namespace whygrad::gui {
namespace {

QString in_tone(const QString& markup, graph::Tone tone) {
  switch (tone) {
    case graph::Tone::muted:
      return colored(markup, theme().muted);
    case graph::Tone::good:
      return colored(markup, theme().healthy);
    case graph::Tone::warning:
      return colored(markup, theme().warning);
    case graph::Tone::error:
      return colored(markup, theme().error);
    case graph::Tone::plain:
      break;
  }
  return markup;
}

}  // namespace

QString link_to(graph::Subject subject, const QString& markup, std::vector<graph::Subject>& links) {
  links.push_back(std::move(subject));
  return QString("<a href='subject:%1'>").arg(links.size() - 1) + markup + "</a>";
}

QString path_markup(const std::string& path) {
  constexpr std::size_t always_fitting = 22;
  // Not before a digit, which may be a decimal point's.
  static const QRegularExpression joint(R"(([./])(?=\D))");
  const QString text = to_qt(path);
  return as_code(path.size() <= always_fitting ? text : QString(text).replace(joint, "\\1\u200b"));
}

QString markup_of(const graph::Phrase& phrase, std::vector<graph::Subject>& links) {
  using Kind = graph::Span::Kind;
  QString markup;
  for (const graph::Span& span : phrase) {
    const QString text = span.kind == Kind::number ? as_code(to_qt(span.text).replace(' ', QChar::Nbsp))
                         : span.kind == Kind::code ? path_markup(span.text)
                                                   : escaped(to_qt(span.text));
    markup += span.link ? link_to(*span.link, in_tone(text, span.tone), links) : in_tone(text, span.tone);
  }
  return markup;
}

QString facts_table(const std::vector<graph::Fact>& facts, std::vector<graph::Subject>& links) {
  QString rows;
  for (const graph::Fact& fact : facts) {
    if (plain_text(fact.text).empty()) continue;
    rows += "<tr><td width=76 style='padding: 2px 0'>" + colored(escaped(to_qt(fact.label)), theme().muted) +
            "</td><td style='padding: 2px 0'>" + markup_of(fact.text, links) + "</td></tr>";
  }
  return "<table cellspacing=0>" + rows + "</table>";
}

QIcon status_icon(const graph::Span& status) {
  if (status.tone == graph::Tone::good) return icon(Glyph::healthy);
  if (status.tone == graph::Tone::warning) return icon(Glyph::warning);
  return icon(status.tone == graph::Tone::error ? Glyph::error : Glyph::note);
}

Cell figure_cell(const graph::Span& figure, std::optional<double> size) {
  return {.text = to_qt(figure.text),
          .look = figure.kind == graph::Span::Kind::number ? Cell::Look::code : Cell::Look::muted,
          .number = size.value_or(-1)};
}

Cell update_cell(const graph::SourceFacts& source) {
  Cell cell = figure_cell(source.update, source.update_size);
  if (source.update_size) cell.tooltip = "The step changed the weights by " + cell.text + " of their size";
  return cell;
}

bool has_updates(const graph::SourceList& list) {
  return std::any_of(list.sources.begin(), list.sources.end(),
                     [](const graph::SourceFacts& source) { return !source.update.text.empty(); });
}

}  // namespace whygrad::gui
