#pragma once

#include <vector>

#include "viz/graph/charts/series.hpp"

namespace whygrad::graph {

// A chart's key: entries that flow from left to right, and on into further lines.
class ChartKey {
 public:
  static constexpr double line_height = 14;

  explicit ChartKey(double width) : width_(width) {}

  void add_words(const std::string& words);
  void add_line(const std::string& words, Ink ink, bool is_secondary = false);
  void add_bar(const std::string& words, Ink ink);
  void add_colours(const std::string& words, analysis::Measure measure, const ValueScale& scale);
  void add_signs(const Signs& signs);

  int lines() const { return lines_; }
  Item placed_at(double top) const;

 private:
  // Its shapes begin at x = 0, and lie on the line y = 0.
  void add(std::vector<Shape> shapes);

  double width_;
  double x_ = 0;
  int lines_ = 1;
  std::vector<Shape> shapes_;
};

}  // namespace whygrad::graph
