#pragma once

#include <optional>

#include "viz/graph/draw/badges.hpp"
#include "viz/graph/draw/captions.hpp"
#include "viz/graph/layout/level.hpp"

// How boxes and groups look.
namespace whygrad::graph {

// A card drawn at the origin.
struct Face {
  Item card;
  std::optional<Item> mark;  // a cap above it, and the finding's words beside it
  std::optional<Mark> shown_mark;
  std::vector<Convention> conventions;  // those of its badge
  double unused_cap = 0;                // the room above it for a mark that holds only at other steps
  Block block;                          // the same at every step
};

struct Look {
  Ink fill = Ink::surface;
  Ink border = Ink::border;
  double border_width = 1;
  bool round = false;
  bool starved = false;
  bool group = false;
  bool stacked = false;
  bool quiet = false;  // a constant or an echo
  Ink tint = Ink::none;
};

// The outline of a card, without words.
void add_card_body(std::vector<Shape>& shapes, const Rect& body, const Look& look);

// A tinted card shows the size of its gradient.
Face card_face(const Outline& outline, const Card& card, const StepNumbers& numbers, const RunExtent& run,
               bool tinted);

double frame_title_width(const Caption& caption);
Item frame_item(const Outline& outline, const Frame& frame, const Rect& bounds, Point title_corner);

}  // namespace whygrad::graph
