#include "viz/graph/charts/module_rows.hpp"

#include <algorithm>

namespace whygrad::graph {
namespace {

using analysis::ModelPart;
using analysis::ReadingKind;

constexpr std::string_view range_sign = " … ";

// Some of one module's children.
struct Siblings {
  std::size_t parent = 0;
  std::size_t first = 0;
  std::size_t end = 0;

  std::size_t count() const { return end - first; }
  bool operator==(const Siblings&) const = default;
};

class RowChooser {
 public:
  explicit RowChooser(const analysis::Timeline& timeline) : timeline_(timeline), parts_(timeline.parts) {}

  ModuleRows choose(const std::string& key, std::size_t room) {
    const Siblings root = inside(find_root(key));
    if (root.count() == 0) return {};
    judge_sources(root);
    rows_ = {root};
    while (rows_.size() < room && part_trouble(room - rows_.size())) {
    }
    while (rows_.size() < room && open_largest(room - rows_.size())) {
    }

    const bool is_top = root == inside(children_of(0));
    const std::string& outer = parts_[root.parent].path;
    ModuleRows chosen;
    if (!is_top) {
      chosen.title = name_of(root, "");
      chosen.above = key_above(root);
    }
    for (const Siblings& row : rows_) chosen.rows.push_back(describe(row, is_top ? "" : outer));
    return chosen;
  }

 private:
  // What went wrong with a source over the whole run: kinds of readings, and the first finding that names it.
  using Fate = std::pair<unsigned, std::size_t>;

  const ModelPart& member(const Siblings& row, std::size_t position) const {
    return parts_[parts_[row.parent].children[position]];
  }
  Siblings children_of(std::size_t module) const { return {module, 0, parts_[module].children.size()}; }
  bool is_whole(const Siblings& row) const { return row == children_of(row.parent); }

  // A module stands for its children, and so does one that holds nothing but another.
  Siblings inside(Siblings row) const {
    while (row.count() == 1 && !member(row, row.first).children.empty())
      row = children_of(parts_[row.parent].children[row.first]);
    return row;
  }

  Siblings alone(const ModelPart& part) const {
    const std::vector<std::size_t>& all = parts_[part.parent].children;
    const auto position =
        static_cast<std::size_t>(std::find(all.begin(), all.end(), &part - parts_.data()) - all.begin());
    return {part.parent, position, position + 1};
  }

  Siblings find_root(const std::string& key) const {
    if (const ModelPart* part = timeline_.find(key); part != nullptr && !key.empty()) return alone(*part);
    if (const std::size_t sign = key.find(range_sign); sign != std::string::npos && sign > 0) {
      const ModelPart* first = timeline_.find(key.substr(0, sign));
      const ModelPart* last = timeline_.find(key.substr(sign + range_sign.size()));
      if (first != nullptr && last != nullptr && first->parent == last->parent && first <= last)
        return {first->parent, alone(*first).first, alone(*last).end};
    }
    return children_of(0);
  }

  std::string key_above(const Siblings& root) const {
    std::size_t module = root.parent;
    while (module != 0 && inside(children_of(module)) == root) module = parts_[module].parent;
    return parts_[module].path;
  }

  analysis::SourceNumbers sources_in(const Siblings& row) const {
    analysis::SourceNumbers sources;
    for (std::size_t position = row.first; position < row.end; ++position) {
      const analysis::SourceNumbers& own = member(row, position).sources;
      sources.insert(sources.end(), own.begin(), own.end());
    }
    return sources;
  }

  void judge_sources(const Siblings& root) {
    fates_.resize(timeline_.source_parts.size());
    for (const std::uint32_t source : sources_in(root)) {
      const analysis::Reading run = timeline_.gradient({&source, 1}, {0, timeline_.steps() - 1});
      for (const ReadingKind kind :
           {ReadingKind::zero, ReadingKind::none, ReadingKind::frozen, ReadingKind::non_finite})
        fates_[source].first |= run.has(kind) ? static_cast<unsigned>(kind) : 0;
    }
    for (const analysis::Onset& onset : timeline_.onsets) {
      if (onset.severity == analysis::Severity::note) continue;
      for (const std::uint32_t source : onset.sources) {
        if (fates_[source].second == 0) fates_[source].second = onset.finding + 1;
      }
    }
  }

  // Empty if they differ.
  std::optional<Fate> common_fate(const analysis::SourceNumbers& sources) const {
    const auto is_alike = [&](std::uint32_t source) { return fates_[source] == fates_[sources.front()]; };
    if (!std::all_of(sources.begin(), sources.end(), is_alike)) return std::nullopt;
    return fates_[sources.front()];
  }

  // The fewest pieces in which neighbours that fare differently are apart.
  std::vector<Siblings> pieces_by_fate(const Siblings& row) const {
    std::vector<Siblings> pieces;
    std::optional<Fate> previous;
    for (std::size_t position = row.first; position < row.end; ++position) {
      const std::optional<Fate> fate = common_fate(member(row, position).sources);
      if (!fate || fate != previous) pieces.push_back({row.parent, position, position});
      ++pieces.back().end;
      previous = fate;
    }
    return pieces;
  }

  static std::vector<Siblings> even_pieces(const Siblings& row, std::size_t most) {
    const std::size_t each = (row.count() + most - 1) / most;
    std::vector<Siblings> pieces;
    for (std::size_t first = row.first; first < row.end; first += each)
      pieces.push_back({row.parent, first, std::min(first + each, row.end)});
    return pieces;
  }

  void replace(std::size_t index, const std::vector<Siblings>& pieces) {
    const auto place = rows_.erase(rows_.begin() + static_cast<std::ptrdiff_t>(index));
    rows_.insert(place, pieces.begin(), pieces.end());
  }

  // Parts the largest row whose sources fare differently, if its pieces fit.
  bool part_trouble(std::size_t spare) {
    std::size_t best = 0;
    std::size_t best_size = 0;
    std::vector<Siblings> best_pieces;
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      const analysis::SourceNumbers sources = sources_in(rows_[index]);
      if (sources.size() <= best_size || common_fate(sources)) continue;
      std::vector<Siblings> pieces = pieces_by_fate(inside(rows_[index]));
      if (pieces.size() > spare + 1) continue;
      best = index;
      best_size = sources.size();
      best_pieces = std::move(pieces);
    }
    if (best_size > 0) replace(best, best_pieces);
    return best_size > 0;
  }

  // A layer's weight and bias stay together, unless it is the root.
  bool is_worth_opening(const Siblings& row) const {
    const Siblings opened = inside(row);
    const bool is_layer = is_whole(opened) && parts_[opened.parent].sources.size() == opened.count();
    return opened.count() > 1 && (!is_layer || rows_.size() == 1);
  }

  // Rows of the same size, such as the layers of a stack, open together or not at all.
  bool open_largest(std::size_t spare) {
    std::map<std::size_t, std::vector<std::size_t>, std::greater<>> by_size;
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      if (is_worth_opening(rows_[index])) by_size[sources_in(rows_[index]).size()].push_back(index);
    }
    if (by_size.empty()) return false;
    const std::vector<std::size_t>& largest = by_size.begin()->second;
    std::size_t most = spare / largest.size() + 1;
    // One that is far larger than the next may take all the room. Otherwise they share it.
    if (by_size.size() > 1 && most > 2) {
      const std::size_t ratio = by_size.begin()->first / std::next(by_size.begin())->first;
      if (rows_[largest.front()].count() > 1) most = std::min(most, ratio + 1);
    }
    // Several modules in the same few pieces would give rows that nothing tells apart.
    const auto would_be_bundled = [&](std::size_t index) {
      return rows_[index].count() == 1 && inside(rows_[index]).count() > most;
    };
    if (most < 2 || (largest.size() > 1 && std::any_of(largest.begin(), largest.end(), would_be_bundled)))
      return false;
    for (auto index = largest.rbegin(); index != largest.rend(); ++index)
      replace(*index, even_pieces(inside(rows_[*index]), most));
    return true;
  }

  std::string name_of(const Siblings& row, const std::string& outer) const {
    const auto within = [](const std::string& path, const std::string& module) {
      return module.empty() || path.size() <= module.size() ? path : path.substr(module.size() + 1);
    };
    if (row.count() == 1) return within(member(row, row.first).path, outer);
    const std::string& parent = parts_[row.parent].path;
    if (is_whole(row)) return parent.empty() ? "all" : within(parent, outer);
    return within(member(row, row.first).path, outer) + "…" + within(member(row, row.end - 1).path, parent);
  }

  // The first of these neighbours with a source in trouble, or else the first.
  const ModelPart& leader(const Siblings& row) const {
    for (std::size_t position = row.first; position < row.end; ++position) {
      if (common_fate(member(row, position).sources) != Fate()) return member(row, position);
    }
    return member(row, row.first);
  }

  ModuleRow describe(const Siblings& row, const std::string& outer) const {
    ModuleRow described{.label = name_of(row, outer), .sources = sources_in(row)};
    // As on its box, since a number alone says too little.
    if (outer.empty() && !timeline_.list_name.empty() && described.label.find_first_of("0123456789") == 0)
      described.label.insert(0, timeline_.list_name + ".");
    for (std::size_t position = row.first; position < row.end; ++position)
      described.paths.push_back(member(row, position).path);
    const bool is_one = row.count() == 1;
    described.path = is_one || !is_whole(row) ? leader(row).path : parts_[row.parent].path;
    if (described.sources.size() > 1) {
      described.opens = is_one ? described.path
                               : described.paths.front() + std::string(range_sign) + described.paths.back();
    }
    return described;
  }

  const analysis::Timeline& timeline_;
  const std::vector<ModelPart>& parts_;
  std::vector<Fate> fates_;  // by source
  std::vector<Siblings> rows_;
};

}  // namespace

ModuleRows module_rows(const analysis::Timeline& timeline, const std::string& root, std::size_t room) {
  return RowChooser(timeline).choose(root, room);
}

}  // namespace whygrad::graph
