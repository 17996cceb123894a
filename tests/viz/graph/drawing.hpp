#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "app/session/session.hpp"
#include "viz/graph/picture.hpp"

namespace whygrad::graph::testing {

inline Picture picture_of(const std::string& model) { return Picture(session::examine(model)); }

inline std::vector<const Item*> items_of_kind(const Scene& scene, ItemKind kind) {
  std::vector<const Item*> found;
  for (const Item& item : scene.items) {
    if (item.kind == kind) found.push_back(&item);
  }
  return found;
}

inline std::size_t card_count(const Scene& scene) {
  return items_of_kind(scene, ItemKind::box).size() + items_of_kind(scene, ItemKind::closed_group).size();
}

// Null if there is none.
inline const Item* labelled(const Scene& scene, ItemKind kind, std::string_view label) {
  for (const Item* item : items_of_kind(scene, kind)) {
    if (item->label == label) return item;
  }
  return nullptr;
}

inline const Item* edge_between(const Scene& scene, std::string_view from, std::string_view to) {
  for (const Item* edge : items_of_kind(scene, ItemKind::edge)) {
    if (scene.items[edge->from].label == from && scene.items[edge->to].label == to) return edge;
  }
  return nullptr;
}

// An edge's line, without the halo below it.
inline const Path& line_of(const Item& edge) {
  const Path& first = std::get<Path>(edge.shapes[0]);
  return first.style.opacity < 1 ? std::get<Path>(edge.shapes[1]) : first;
}

inline std::vector<Text> texts_of(const Item& item) {
  std::vector<Text> texts;
  for (const Shape& shape : item.shapes) {
    if (const auto* text = std::get_if<Text>(&shape)) texts.push_back(*text);
  }
  return texts;
}

inline bool says(const Item& item, std::string_view words) {
  const std::vector<Text> texts = texts_of(item);
  return std::any_of(texts.begin(), texts.end(),
                     [&](const Text& text) { return text.text.find(words) != std::string::npos; });
}

inline bool says(const Scene& scene, std::string_view words) {
  return std::any_of(scene.items.begin(), scene.items.end(),
                     [&](const Item& item) { return says(item, words); });
}

// `body` runs `steps` times under a tape, and may use `h`, `w` and `t`.
inline std::string recurrence(int steps, const std::string& body = "h = tf.tanh(h) + w") {
  return "w = tf.Variable([0.1, 0.2])\nh = tf.constant([0.5, -0.5])\nwith tf.GradientTape() as tape:\n"
         "    for t in range(" +
         std::to_string(steps) + "):\n        " + body +
         "\n    loss = tf.reduce_sum(h)\ntape.gradient(loss, w)\n";
}

inline const std::string numpy_detour = R"(w = tf.Variable([1.0, 2.0])
b = tf.Variable(0.5)
with tf.GradientTape() as tape:
    squared = w * w
    outside = squared.numpy()
    loss = tf.reduce_sum(outside * b)
tape.gradient(loss, [w, b])
)";

}  // namespace whygrad::graph::testing
