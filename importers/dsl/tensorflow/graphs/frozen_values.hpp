#pragma once

#include <map>
#include <memory>
#include <set>
#include <tuple>
#include <vector>

#include "importers/dsl/runtime/stage.hpp"

namespace whygrad::dsl {

// The Python values that one trace read. Its graph goes on using them, and the Trace is told if they change.
class FrozenValues {
 public:
  // While tracing:
  void note(PythonRead read);
  void note_setting(const Value& owner, const std::string& attribute, const Value& value);
  // That of a function which this one calls.
  void include(std::shared_ptr<FrozenValues> inner) { inner_.insert(std::move(inner)); }
  // `trained` has the keys of the variables that the graph reads, if it asks for gradients.
  void finish(const std::set<autodiff::Key>& trained);

  // What the trace saw, or unset.
  Value setting(const Value& owner, const std::string& attribute) const;
  // Call it as the graph is about to run.
  void report_changes();

 private:
  struct Read {
    PythonRead read;
    trace::FrameId frame = trace::FrameId::none;
    Value latest;  // when tracing ended, or when it was last reported
  };
  struct Setting {
    Value owner;
    Value value;
  };

  void report_reads();
  void report_unfrozen_weights();

  std::vector<Read> reads_;
  std::set<std::tuple<const void*, const void*, std::string>> known_reads_;
  std::map<std::pair<const Object*, std::string>, Setting> settings_;
  std::map<autodiff::Key, Value> frozen_weights_;
  std::set<std::shared_ptr<FrozenValues>> inner_;
};

}  // namespace whygrad::dsl
