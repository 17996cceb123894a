#include "viz/graph/palette.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace whygrad::graph {
namespace {

struct Swatch {
  std::string_view name;
  std::uint32_t light;
  std::uint32_t dark;
};

// In the order of Ink. Each ink for text has a contrast of at least 4.5 to 1 on every fill.
constexpr std::array<Swatch, ink_count> swatches{{
    {"none", 0, 0},
    {"background", 0xffffff, 0x12151b},
    {"surface", 0xffffff, 0x1f242e},
    {"panel", 0xeff2f7, 0x29303d},
    {"border", 0xaab3c2, 0x4b5568},
    {"text", 0x1a202c, 0xe7ebf2},
    {"muted-text", 0x4b5567, 0xadb7c8},
    {"faint-text", 0x666d7b, 0x9099aa},
    {"gradient", 0x1d67db, 0x5ca4ff},
    {"data", 0x7f8999, 0x737e92},
    {"source", 0x1d67db, 0x5ca4ff},
    {"source-fill", 0xe8f1ff, 0x162b49},
    {"target", 0x1a202c, 0xe7ebf2},
    {"target-fill", 0xf4f6fa, 0x2a313e},
    {"tape", 0x0c7b69, 0x45c7ae},
    {"error", 0xcf222e, 0xff7b76},
    {"error-fill", 0xfff0f0, 0x3a1e22},
    {"warning", 0xa35a00, 0xf0b040},
    {"warning-fill", 0xfff6e2, 0x362b16},
    {"note", 0x636d82, 0x98a3b6},
    {"note-fill", 0xf4f6fa, 0x262c37},
    {"non-finite", 0xbf1fa0, 0xf583de},
    {"on-accent", 0xffffff, 0x12151b},
    {"selection", 0x7f4edb, 0xb996ff},
    {"scale-0", 0x46247a, 0x6a4aa8},
    {"scale-1", 0x433f94, 0x5f5fc0},
    {"scale-2", 0x365ca4, 0x4c78c6},
    {"scale-3", 0x2877a3, 0x3791be},
    {"scale-4", 0x1c9099, 0x27a8ae},
    {"scale-5", 0x22a683, 0x33bd95},
    {"scale-6", 0x55b862, 0x68cf73},
    {"scale-7", 0x9bc23c, 0xaedb4c},
    {"scale-8", 0xdfbf1c, 0xf6df3a},
}};

}  // namespace

Ink scale_ink(double share) {
  const double clamped = std::isnan(share) ? 0 : std::clamp(share, 0.0, 1.0);
  return static_cast<Ink>(static_cast<int>(Ink::scale_0) + std::lround(clamped * (scale_steps - 1)));
}

std::uint32_t colour(Ink ink, Theme theme) {
  const Swatch& swatch = swatches[static_cast<std::size_t>(ink)];
  return theme == Theme::light ? swatch.light : swatch.dark;
}

std::string_view ink_name(Ink ink) { return swatches[static_cast<std::size_t>(ink)].name; }

}  // namespace whygrad::graph
