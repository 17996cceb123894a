#include "importers/dsl/functions/recent_logits.hpp"

#include <array>

#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl {
namespace {

struct RecentLogits final : Object {
  struct Entry {
    Squashing op = Squashing::sigmoid;
    autodiff::Key result = 0;
    Tensor logits;
  };

  static RecentLogits& of_run() {
    Value& slot = Execution::current().slots["logits"];
    if (slot.is_none()) slot = make<RecentLogits>();
    return static_cast<RecentLogits&>(*slot.object());
  }

  std::string_view class_path() const override { return "object"; }

  std::array<Entry, 16> entries;  // enough for a model's outputs, which come last
  std::size_t count = 0;
};

}  // namespace

Tensor remember_logits(Squashing op, const Tensor& logits, Tensor result) {
  RecentLogits& recent = RecentLogits::of_run();
  recent.entries.at(recent.count++ % recent.entries.size()) = {op, result.key(), logits};
  return result;
}

Tensor recent_logits(Squashing op, const Tensor& result) {
  for (const RecentLogits::Entry& entry : RecentLogits::of_run().entries) {
    if (entry.op == op && entry.result == result.key()) return entry.logits;
  }
  return {};
}

}  // namespace whygrad::dsl
