#pragma once

#include <cmath>
#include <set>
#include <vector>

#include "engine/analysis/views/timeline_reading.hpp"
#include "viz/graph/scene.hpp"

// Draws a row of readings, as a line or as a stripe of colours. In every chart zero is a ring, None a cross,
// frozen two bars, NaN a triangle and what was not measured a dot, each on a band that names it if it can.
namespace whygrad::graph {

struct SeriesPoint {
  double x = 0;  // the left edge of its column
  double width = 0;
  analysis::Reading reading;
};

struct Series {
  analysis::Measure measure = analysis::Measure::gradient;
  std::vector<SeriesPoint> points;

  bool has(analysis::ReadingKind kind) const;
  bool has_number() const;
};

// For drawing. That nothing moves where the gradient is None or zero needs no sign of its own.
Series without_idle_updates(Series updates, const Series& gradients);

struct ValueScale {
  bool is_log = true;
  double low = HUGE_VAL;  // above `high` while it covers nothing
  double high = -HUGE_VAL;

  // A log scale leaves out zeros.
  void cover(const Series& series);
  bool is_empty() const { return low > high; }
  // From 0 to 1.
  double share(double value) const;
};

// Norms get a log scale. A loss may be negative; one that is not gets a log scale if it spans much.
// So that noise is drawn flat, a scale spans at least a tenth of its values, or nothing if its ends read
// alike.
ValueScale scale_for(const Series& series);

inline constexpr double band_height = 12;
inline constexpr double scale_gutter = 49;  // to the right of a lane, for the ends of its scale

// Where the parts of a line go. What no scale can hold lies in a band above or below it.
struct LinePlace {
  Rect values;
  double upper_band = 0;  // its top, for NaN
  double lower_band = 0;  // for all the rest

  double y_at(double share) const { return values.bottom() - share * values.height; }
};

bool needs_upper_band(const Series& series);
bool needs_lower_band(const Series& series, const ValueScale& scale);

// Each with its word.
using Signs = std::set<std::pair<analysis::ReadingKind, std::string_view>>;

class SeriesPainter {
 public:
  std::vector<Shape> shapes;
  Signs unnamed;  // drawn without room for their word, so a key must explain them

  // A secondary line is dashed, and has squares for dots.
  void line(const Series& series, const ValueScale& scale, const LinePlace& place, Ink ink,
            bool is_secondary = false);
  // A line on a scale of its own, whose ends are written to the right of `area`.
  void lane(const Series& series, const Rect& area);
  void stripe(const Series& series, const ValueScale& scale, const Rect& area);

 private:
  void add_ranges(const Series& series, const ValueScale& scale, const LinePlace& place, Ink ink);
  void add_curve(const Series& series, const ValueScale& scale, const LinePlace& place, Ink ink,
                 bool is_secondary);
  void add_bands(const Series& series, const ValueScale& scale, const LinePlace& place);
  void add_band(analysis::ReadingKind kind, analysis::Measure measure, const Rect& area, bool is_partial);

  analysis::ReadingKind latest_kind_ = analysis::ReadingKind::finite;
  Point latest_sign_;
};

// A stripe's colour for a share of its scale.
Style stripe_style(analysis::Measure measure, double share);
Ink series_ink(analysis::Measure measure);

// The sign of a kind that no scale can hold.
void add_sign(std::vector<Shape>& shapes, analysis::ReadingKind kind, Point centre, double radius);

// In at most seven columns: `0.031`, `0.00037`, `3.12e-5`.
std::string axis_number(double number);

}  // namespace whygrad::graph
