#include "viz/graph/charts/series.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "viz/graph/charts/chart_parts.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

using analysis::Measure;
using analysis::Reading;
using analysis::ReadingKind;

constexpr double band_font_size = 10;

struct BandLook {
  Ink ink;
  Ink fill;
};

BandLook band_look(ReadingKind kind) {
  switch (kind) {
    case ReadingKind::zero:
      return {Ink::warning, Ink::warning_fill};
    case ReadingKind::none:
      return {Ink::error, Ink::error_fill};
    case ReadingKind::frozen:
      return {Ink::muted_text, Ink::note_fill};
    case ReadingKind::non_finite:
      return {Ink::non_finite, Ink::error_fill};
    default:
      return {Ink::muted_text, Ink::background};
  }
}

// Of the kinds that share a band, a reading shows its gravest. `finite` stands for none of them.
ReadingKind gravest(const Reading& reading, std::initializer_list<ReadingKind> kinds) {
  for (const ReadingKind kind : kinds) {
    if (reading.has(kind)) return kind;
  }
  return ReadingKind::finite;
}

// Calls `draw(left, right, key)` for each run of neighbours with the same key.
template <typename KeyOf, typename Draw>
void for_each_run(const Series& series, KeyOf key_of, Draw draw) {
  const std::vector<SeriesPoint>& points = series.points;
  for (std::size_t first = 0, end = 0; first < points.size(); first = end) {
    const auto key = key_of(points[first].reading);
    const auto goes_on = [&] {
      return points[end].x < points[end - 1].x + points[end - 1].width + 0.01 &&
             key_of(points[end].reading) == key;
    };
    for (++end; end < points.size() && goes_on();) ++end;
    draw(points[first].x, points[end - 1].x + points[end - 1].width, key);
  }
}

// The middle of a range, as a log scale sees it.
double middle_share(const Reading& reading, const ValueScale& scale) {
  const bool reaches_zero = scale.is_log && reading.low <= 0;
  return (scale.share(reaches_zero ? reading.high : reading.low) + scale.share(reading.high)) / 2;
}

// Updates are measured in few steps, and the gaps between those need no words.
bool explains_gaps(const Series& series) { return series.measure != Measure::update; }

ReadingKind lower_band_kind(const Reading& reading, const ValueScale& scale, bool shows_gaps) {
  using enum ReadingKind;
  if (reading.is(unmeasured)) return shows_gaps ? unmeasured : finite;
  return scale.is_log ? gravest(reading, {none, zero, frozen, from_zero}) : gravest(reading, {none, frozen});
}

}  // namespace

bool Series::has(ReadingKind kind) const {
  return std::any_of(points.begin(), points.end(),
                     [&](const SeriesPoint& point) { return point.reading.has(kind); });
}

bool Series::has_number() const { return has(ReadingKind::finite) || has(ReadingKind::zero); }

Series without_idle_updates(Series updates, const Series& gradients) {
  for (std::size_t index = 0; index < updates.points.size(); ++index) {
    Reading& update = updates.points[index].reading;
    const Reading& gradient = gradients.points[index].reading;
    if (gradient.has(ReadingKind::none) || gradient.has(ReadingKind::frozen))
      update.remove(ReadingKind::none);
    if (gradient.has(ReadingKind::zero) && !gradient.has(ReadingKind::finite))
      update.remove(ReadingKind::zero);
  }
  return updates;
}

void ValueScale::cover(const Series& series) {
  for (const SeriesPoint& point : series.points) {
    for (const double value : {point.reading.low, point.reading.high}) {
      if (!point.reading.has_number() || !std::isfinite(value) || (is_log && value <= 0)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
}

double ValueScale::share(double value) const {
  if (!(high > low)) return 0.5;
  const double place = is_log ? (std::log(value) - std::log(low)) / (std::log(high) - std::log(low))
                              : (value / 2 - low / 2) / (high / 2 - low / 2);
  return place > 0 ? std::min(place, 1.0) : 0;
}

ValueScale scale_for(const Series& series) {
  ValueScale scale{.is_log = series.measure != Measure::loss};
  scale.cover(series);
  if (!scale.is_log && scale.low > 0 && scale.high > 20 * scale.low) scale.is_log = true;
  if (scale.is_empty()) return scale;
  const double middle = scale.low / 2 + scale.high / 2;
  const double margin = std::abs(middle) / 20;
  if (axis_number(scale.low) == axis_number(scale.high)) {
    scale.low = scale.high;
  } else if (std::isfinite(std::abs(middle) + margin)) {
    scale.low = std::min(scale.low, middle - margin);
    scale.high = std::max(scale.high, middle + margin);
  }
  return scale;
}

bool needs_upper_band(const Series& series) { return series.has(ReadingKind::non_finite); }

bool needs_lower_band(const Series& series, const ValueScale& scale) {
  const bool shows_gaps = explains_gaps(series);
  return std::any_of(series.points.begin(), series.points.end(), [&](const SeriesPoint& point) {
    return lower_band_kind(point.reading, scale, shows_gaps) != ReadingKind::finite;
  });
}

void SeriesPainter::line(const Series& series, const ValueScale& scale, const LinePlace& place, Ink ink,
                         bool is_secondary) {
  add_ranges(series, scale, place, ink);
  add_curve(series, scale, place, ink, is_secondary);
  add_bands(series, scale, place);
}

void SeriesPainter::add_ranges(const Series& series, const ValueScale& scale, const LinePlace& place,
                               Ink ink) {
  const auto y_of = [&](double value) {
    return scale.is_log && value <= 0 ? place.lower_band : place.y_at(scale.share(value));
  };
  const auto extremes = [](const Reading& reading) {
    return reading.has_number() ? std::pair(reading.low, reading.high) : std::pair(0.0, 0.0);
  };
  for_each_run(series, extremes, [&](double left, double right, std::pair<double, double> range) {
    const auto [low, high] = range;
    if (!(low < high)) return;
    const Rect area{left, y_of(high), right - left, std::max(y_of(low) - y_of(high), 1.0)};
    shapes.emplace_back(Rectangle{area, 0, {.fill = ink, .opacity = 0.35}});
  });
}

// It joins exact values and runs through ranges. It breaks where there is no number.
void SeriesPainter::add_curve(const Series& series, const ValueScale& scale, const LinePlace& place, Ink ink,
                              bool is_secondary) {
  std::vector<Point> corners;
  const auto end_line = [&] {
    if (corners.size() > 1)
      shapes.emplace_back(polyline(corners, {.stroke = ink, .width = 1.4, .dash = is_secondary ? 3.0 : 0.0}));
    corners.clear();
  };
  const std::vector<SeriesPoint>& points = series.points;
  for (std::size_t index = 0; index < points.size(); ++index) {
    const Reading& reading = points[index].reading;
    if (!reading.has_number()) {
      end_line();
      continue;
    }
    const bool is_off_scale = scale.is_log && reading.high <= 0;
    const Point at{points[index].x + points[index].width / 2,
                   is_off_scale ? place.lower_band : place.y_at(middle_share(reading, scale))};
    // Along the band of zeros, the band itself is the line.
    if (is_off_scale && !corners.empty() && corners.back().y == at.y) end_line();
    const std::size_t count = corners.size();
    if (count > 1 && corners[count - 1].y == at.y && corners[count - 2].y == at.y) corners.pop_back();
    corners.push_back(at);
    const bool stands_alone =
        count == 0 && (index + 1 == points.size() || !points[index + 1].reading.has_number());
    if (is_off_scale || reading.low < reading.high || (!stands_alone && points[index].width < 12)) continue;
    const double radius = std::clamp(points[index].width / 6, 1.6, 3.2);
    shapes.emplace_back(Rectangle{Rect{at.x, at.y}.grown(radius), is_secondary ? 0 : radius, {.fill = ink}});
  }
  end_line();
}

void SeriesPainter::add_bands(const Series& series, const ValueScale& scale, const LinePlace& place) {
  const auto add_row = [&](double top, auto kind_of) {
    const auto look = [&](const Reading& reading) {
      return std::pair(kind_of(reading), !reading.is(kind_of(reading)));
    };
    for_each_run(series, look, [&](double left, double right, std::pair<ReadingKind, bool> key) {
      const auto [kind, is_partial] = key;
      if (kind != ReadingKind::finite)
        add_band(kind, series.measure, {left, top, right - left, band_height}, is_partial);
    });
  };
  add_row(place.upper_band,
          [](const Reading& reading) { return gravest(reading, {ReadingKind::non_finite}); });
  add_row(place.lower_band,
          [&](const Reading& reading) { return lower_band_kind(reading, scale, explains_gaps(series)); });
}

void SeriesPainter::lane(const Series& series, const Rect& area) {
  const ValueScale scale = scale_for(series);
  if (scale.is_empty()) {
    const double height = std::min(area.height, 16.0);
    return stripe(series, scale, {area.x, area.centre().y - height / 2, area.width, height});
  }
  const double top = area.y + 3 + (needs_upper_band(series) ? band_height - 2 : 0);
  const double bottom = area.bottom() - 3 - (needs_lower_band(series, scale) ? band_height : 0);
  const Rect values{area.x, top, area.width, std::max(bottom - top, 1.0)};
  line(series, scale, {values, area.y, area.bottom() - band_height}, series_ink(series.measure));
  const Font font{band_font_size, series_ink(series.measure)};
  const double x = area.right() + 4;
  const std::string low = axis_number(scale.low);
  const std::string high = axis_number(scale.high);
  if (low == high) {
    shapes.emplace_back(lettered(high, {x, values.centre().y}, font));
    return;
  }
  const double high_line = std::min(values.y + 2, area.bottom() - 16);
  shapes.emplace_back(lettered(high, {x, high_line}, font));
  shapes.emplace_back(lettered(low, {x, std::max(values.bottom() - 2, high_line + 11)}, font));
}

void SeriesPainter::stripe(const Series& series, const ValueScale& scale, const Rect& area) {
  const auto level = [&](const Reading& reading) {
    return reading.has(ReadingKind::finite) ? std::lround(middle_share(reading, scale) * (scale_steps - 1))
                                            : -1;
  };
  for_each_run(series, level, [&](double left, double right, long step) {
    if (step < 0) return;
    shapes.emplace_back(
        Rectangle{{left, area.y, right - left, area.height},
                  0,
                  stripe_style(series.measure, static_cast<double>(step) / (scale_steps - 1))});
  });
  const auto trouble = [&](const Reading& reading) {
    using enum ReadingKind;
    // Beside numbers, a frozen or an unmeasured part is no news.
    const ReadingKind kind = reading.has(finite)
                                 ? gravest(reading, {non_finite, none, zero})
                                 : gravest(reading, {non_finite, none, zero, frozen, from_zero, unmeasured});
    return std::tuple(kind, !reading.is(kind), reading.has(finite));
  };
  for_each_run(series, trouble, [&](double left, double right, std::tuple<ReadingKind, bool, bool> key) {
    const auto [kind, is_partial, has_colour] = key;
    if (kind == ReadingKind::finite || (kind == ReadingKind::unmeasured && !explains_gaps(series))) return;
    Rect band{left, area.y, right - left, area.height};
    if (has_colour) {  // the colours stay in sight
      shapes.emplace_back(Rectangle{band.grown(-0.5), 0, {.stroke = band_look(kind).ink, .width = 1.5}});
      band.width = std::min(band.width, band.width > 200 ? 124.0 : 12.0);
    }
    add_band(kind, series.measure, band, is_partial);
  });
}

void SeriesPainter::add_band(ReadingKind kind, Measure measure, const Rect& area, bool is_partial) {
  const BandLook look = band_look(kind);
  const bool is_blank = look.fill == Ink::background;
  shapes.emplace_back(Rectangle{area.grown(-0.4),
                                0,
                                {.fill = look.fill,
                                 .stroke = is_blank ? Ink::border : look.ink,
                                 .width = 0.8,
                                 .dash = is_blank ? 2.0 : 0.0}});
  const double radius = std::clamp(area.height / 2 - 1.4, 1.5, 3.0);
  // The cursor often stands where a band begins, so one that has room to spare keeps its start clear.
  const std::string name =
      fmt::format("{}{}", is_partial ? "partly " : "", analysis::kind_text(kind, measure));
  const double spare = area.width - text_width(name, band_font_size) - 16;
  const bool has_room = area.height >= band_font_size && spare >= 0;
  const double inset = has_room ? 7 + std::min(spare, 8.0) : std::min(area.width / 2, 15.0);
  const Point place{area.x + inset, area.centre().y};
  const Text word = lettered(name, {place.x + 7, place.y}, {band_font_size, look.ink});
  if (has_room) {
    shapes.emplace_back(word);
  } else {
    unnamed.emplace(kind, analysis::kind_text(kind, measure));
  }
  // Narrow bands side by side share a sign, which is drawn again over each.
  const double sign_room = 3 * radius + 2;
  if (area.width > sign_room || kind != latest_kind_ || place.y != latest_sign_.y ||
      std::abs(place.x - latest_sign_.x) > sign_room) {
    latest_kind_ = kind;
    latest_sign_ = place;
  }
  add_sign(shapes, kind, latest_sign_, radius);
  // A long band repeats its sign, so that it can be told at any step.
  constexpr double spacing = 48;
  const double first = place.x + (has_room ? word.width + 7 : 0) + spacing;
  for (int count = 0; first + count * spacing < area.right() - 6; ++count)
    add_sign(shapes, kind, {first + count * spacing, area.centre().y}, radius);
}

Style stripe_style(Measure measure, double share) {
  return measure == Measure::update ? Style{.fill = Ink::text, .opacity = 0.2 + 0.7 * share}
                                    : Style{.fill = scale_ink(share)};
}

Ink series_ink(Measure measure) {
  return measure == Measure::loss ? Ink::text : measure == Measure::update ? Ink::tape : Ink::gradient;
}

void add_sign(std::vector<Shape>& shapes, ReadingKind kind, Point centre, double radius) {
  const Ink ink = band_look(kind).ink;
  const Style pen{.stroke = ink, .width = 1.2};
  const auto at = [&](double x, double y) { return Point{centre.x + x * radius, centre.y + y * radius}; };
  switch (kind) {
    case ReadingKind::zero:
      shapes.emplace_back(circle(centre, radius, pen));
      break;
    case ReadingKind::none:
      shapes.emplace_back(polyline({at(-1, -1), at(1, 1), centre, at(1, -1), at(-1, 1)}, pen));
      break;
    case ReadingKind::frozen:
      for (const double x : {-0.5, 0.5}) shapes.emplace_back(polyline({at(x, -1), at(x, 1)}, pen));
      break;
    case ReadingKind::non_finite:
      shapes.emplace_back(polygon({at(0, -1.2), at(1.2, 1), at(-1.2, 1)}, {.fill = ink}));
      break;
    case ReadingKind::from_zero:
      shapes.emplace_back(polyline({at(-1, 1), at(0, -1), at(1, 1)}, pen));
      break;
    default:
      shapes.emplace_back(circle(centre, 1.1, {.fill = ink}));
  }
}

std::string axis_number(double number) {
  std::string text;
  // Fewer digits come before another notation.
  for (const int digits : {3, 2, 1}) {
    text = fmt::format("{:.{}g}", number, digits);
    if (const std::size_t power = text.find('e'); power != std::string::npos)
      text = fmt::format("{}e{}", text.substr(0, power), std::stoi(text.substr(power + 1)));
    if (text.size() <= 7) break;
  }
  return text;
}

}  // namespace whygrad::graph
