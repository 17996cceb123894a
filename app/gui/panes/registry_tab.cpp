#include <map>

#include "app/gui/look/controls.hpp"
#include "app/gui/look/icons.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/panes/details.hpp"
#include "app/gui/panes/table_tab.hpp"
#include "app/gui/state/investigation.hpp"
#include "app/session/registry.hpp"
#include "viz/graph/facts/registry.hpp"

namespace whygrad::gui {
namespace {

using graph::registry::gives_none;
using graph::registry::has_gradient;
using graph::registry::raises;

class RegistryTab final : public TableTab {
 public:
  explicit RegistryTab(Investigation& investigation)
      : TableTab(investigation, "Registry", "Search ops and states") {
    connect(&investigation, &Investigation::result_changed, this, [this] {
      filled_ = false;
      if (isVisible()) fill();
    });
    connect(table_, &Table::picked, this, [this](std::size_t row) {
      if (first_uses_[row] == trace::NodeId::none) return;
      investigation_.select(selection_of_node(investigation_.trace(), first_uses_[row]));
    });
  }

 protected:
  void showEvent(QShowEvent* /*event*/) override {
    if (!filled_) fill();
  }

 private:
  struct Entry {
    std::string_view state;
    int uses = 0;
    trace::NodeId first_use = trace::NodeId::none;
  };

  // The engine's own list, overruled by what the run showed: a model may register gradients.
  std::map<std::string, Entry> entries() const {
    std::map<std::string, Entry> all;
    const trace::Trace* trace = investigation_.has_result() ? &investigation_.trace() : nullptr;
    if (trace == nullptr || trace->run.dialect == trace::Dialect::tensorflow) {
      for (const session::RegistryEntry& listed : session::registry_entries()) {
        all[listed.op].state = listed.state == "differentiable" ? has_gradient
                               : listed.state == "unregistered" ? raises
                                                                : gives_none;
      }
    }
    if (trace == nullptr) return all;
    for (const trace::NodeId id : trace->nodes.ids()) {
      const trace::Node& node = trace->nodes[id];
      if (node.role != trace::Role::op && node.role != trace::Role::in_place) continue;
      Entry& entry = all[trace->text(node.op)];
      if (entry.uses++ > 0) continue;
      entry.first_use = id;
      if (const std::string_view seen = graph::registry::state_of(node); !seen.empty()) entry.state = seen;
    }
    return all;
  }

  void fill() {
    filled_ = true;
    const auto by_name = entries();
    std::vector<std::pair<std::string, Entry>> ordered(by_name.begin(), by_name.end());
    std::stable_partition(ordered.begin(), ordered.end(), [](const auto& op) { return op.second.uses > 0; });
    std::vector<Row> rows;
    first_uses_.clear();
    for (const auto& [op, entry] : ordered) {
      const Glyph glyph = entry.state == has_gradient ? Glyph::healthy
                          : entry.state == raises     ? Glyph::error
                                                      : Glyph::note;
      rows.push_back({{to_qt(op), Cell::Look::code},
                      {entry.state.empty() ? "no input to differentiate" : to_qt(entry.state),
                       Cell::Look::plain, icon(glyph)},
                      {.text = entry.uses > 0 ? QString::number(entry.uses) : "",
                       .look = Cell::Look::muted,
                       .number = entry.uses}});
      first_uses_.push_back(entry.first_use);
    }
    table_->set_rows({"Op", "Registry", "Uses"}, std::move(rows), "This run used no op.");
  }

  std::vector<trace::NodeId> first_uses_;
  bool filled_ = false;
};

}  // namespace

QWidget* make_registry_tab(Investigation& investigation) { return new RegistryTab(investigation); }

}  // namespace whygrad::gui
