#pragma once

#include <vector>

#include "viz/graph/picture.hpp"
#include "viz/report/report.hpp"

// What the picture formats show.
namespace whygrad::report {

// One query for each line that asks for gradients: the one with its first finding, or else its first.
// The picture's own choice leads.
std::vector<trace::QueryId> leading_queries(const graph::Picture& picture, std::size_t limit);

// The first views of every input, each titled with its input's name.
std::vector<graph::Scene> first_views(Examinations examinations);

// Each of them with its legend, the pictures that explain its findings, its timeline and what was checked.
std::vector<graph::Scene> pages(Examinations examinations);

// The pages, one below another.
graph::Scene sheet(Examinations examinations);

graph::Theme picture_theme(const Options& options);

}  // namespace whygrad::report
