#include "importers/dsl/runtime/call_path.hpp"

#include <algorithm>
#include <utility>

namespace whygrad::dsl {

CallPath::CallPath(Execution& execution)
    : execution_(execution),
      first_activation_(execution.top_),
      first_fiber_(execution.fiber_),
      first_scope_(execution.innermost_scope_),
      first_site_(&execution.site()) {}

CallPath::~CallPath() {
  while (!entered_.empty()) entered_.pop_back();
}

const trace::Span* CallPath::relative(const Activation& activation, const trace::Span* site) const {
  return &activation == first_activation_ && site == first_site_ ? nullptr : site;
}

CallPath::Place CallPath::here() {
  std::vector<Level> levels;
  const LazyScope* scope = execution_.innermost_scope_;
  for (const Activation* activation = execution_.top_;; activation = activation->caller) {
    for (; scope != first_scope_ && scope != nullptr && scope->activation_ == activation;
         scope = scope->outer_) {
      levels.push_back(scope->loop_ != nullptr
                           ? Level{Level::Kind::pass, scope->loop_->name, scope->site_, nullptr, scope->pass_}
                           : Level{Level::Kind::scope, scope->name_, relative(*activation, scope->site_),
                                   scope->definition_});
    }
    const Activation* caller = activation->caller;
    if (activation == first_activation_ || caller == nullptr) break;
    levels.push_back({Level::Kind::activation, activation->function, relative(*caller, caller->site)});
  }
  std::reverse(levels.begin(), levels.end());
  if (levels_ == nullptr || *levels_ != levels)
    levels_ = std::make_shared<const std::vector<Level>>(std::move(levels));
  return {levels_, relative(*execution_.top_, &execution_.site()), execution_.call_syntax};
}

void CallPath::move_to(const trace::Span* site) {
  execution_.move_to(site != nullptr ? *site : *first_site_);
}

void CallPath::enter(const Level& level, std::unique_ptr<Loop> loop) {
  move_to(level.site);
  Entered& entered = entered_.emplace_back();
  entered.level = level;
  switch (level.kind) {
    case Level::Kind::activation:
      entered.activation.emplace(execution_, level.name, execution_.site());
      break;
    case Level::Kind::scope:
      entered.scope.emplace(execution_, level.name, level.definition);
      break;
    case Level::Kind::pass:
      if (loop == nullptr || loop->header != level.site || loop->passes > level.pass)
        loop = std::make_unique<Loop>(Loop{level.site, level.name});
      loop->passes = level.pass;
      entered.loop = std::move(loop);
      entered.scope.emplace(execution_, *entered.loop);
      break;
  }
}

std::unique_ptr<Loop> CallPath::leave_all_but(std::size_t count) {
  std::unique_ptr<Loop> loop;
  for (; entered_.size() > count; entered_.pop_back()) {
    if (entered_.back().activation) entered_.back().activation->finish();
    loop = std::move(entered_.back().loop);
  }
  return loop;
}

void CallPath::go_to(const Place& place) {
  if (place.levels != levels_) {
    const std::vector<Level>& levels = *place.levels;
    std::size_t shared = 0;
    while (shared < std::min(levels.size(), entered_.size()) && entered_[shared].level == levels[shared])
      ++shared;
    std::unique_ptr<Loop> loop = leave_all_but(shared);
    for (; shared < levels.size(); ++shared) enter(levels[shared], std::exchange(loop, nullptr));
    levels_ = place.levels;
  }
  move_to(place.site);
  execution_.call_syntax = place.call_syntax;
}

void CallPath::go_back() {
  leave_all_but(0);
  levels_ = nullptr;
  move_to(nullptr);
}

}  // namespace whygrad::dsl
