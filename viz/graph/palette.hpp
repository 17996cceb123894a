#pragma once

#include <cstdint>
#include <string_view>

namespace whygrad::graph {

enum class Theme : std::uint8_t { light, dark };

// What a colour is for. A Scene holds only these roles, so one Scene serves both themes.
enum class Ink : std::uint8_t {
  none,
  background,
  surface,  // a box
  panel,    // a group
  border,
  text,
  muted_text,
  faint_text,  // what is starved
  gradient,
  data,
  source,
  source_fill,
  target,
  target_fill,
  tape,
  error,
  error_fill,
  warning,
  warning_fill,
  note,
  note_fill,
  non_finite,
  on_accent,  // text on error, warning and note
  selection,
  scale_0,  // gradient sizes, from the smallest
  scale_1,
  scale_2,
  scale_3,
  scale_4,
  scale_5,
  scale_6,
  scale_7,
  scale_8,
};

inline constexpr int ink_count = static_cast<int>(Ink::scale_8) + 1;
inline constexpr int scale_steps = 9;

// `share` runs from 0 to 1.
Ink scale_ink(double share);

// As 0xRRGGBB. Ink::none has no colour: painters skip it.
std::uint32_t colour(Ink ink, Theme theme);

// `muted-text`
std::string_view ink_name(Ink ink);

}  // namespace whygrad::graph
