#pragma once

#include <QString>
#include <vector>

#include "app/gui/panes/table.hpp"
#include "viz/graph/facts.hpp"

// Turns the parts of Facts into rich text and table cells.
namespace whygrad::gui {

// A link's address is its position in `links`, to which its subject is added.
QString link_to(graph::Subject subject, const QString& markup, std::vector<graph::Subject>& links);
QString markup_of(const graph::Phrase& phrase, std::vector<graph::Subject>& links);
QString facts_table(const std::vector<graph::Fact>& facts, std::vector<graph::Subject>& links);
// As code, which may break after a dot or a slash.
QString path_markup(const std::string& path);

QIcon status_icon(const graph::Span& status);
Cell figure_cell(const graph::Span& figure, std::optional<double> size);
Cell update_cell(const graph::SourceFacts& source);
bool has_updates(const graph::SourceList& list);

}  // namespace whygrad::gui
