#include <sstream>

#include <doctest/doctest.h>

#include "engine/trace/gradient_use.hpp"
#include "engine/trace/input_error.hpp"
#include "importers/trace/trace_file.hpp"

namespace whygrad::test {
namespace {

trace::Trace after_one_step(const std::string& records) {
  return trace_file::read(R"({"format":"whygrad-trace","version":1,"dialect":"pytorch","recorded":true}
{"record":"frame","file":"train.py","span":[3]}
{"record":"variable","frame":0}
{"record":"node","op":"ones","role":"variable","outputs":[{"variable":0}]}
{"record":"query","kind":"backward","sources":[{"value":0}]}
{"record":"optimizer_step","variables":[{"variable":0}]}
)" + records + "\n{\"record\":\"end\"}\n");
}

}  // namespace

TEST_CASE("what became of gradients is read, and written back") {
  std::ostringstream file;
  trace_file::write(
      after_one_step(R"({"record":"discarded_passes","cleared":0,"count":3,"query":0,"hooked":true}
{"record":"reused_pass","query":0}
{"record":"carried_gradients","query":0,"variables":[0]}
{"record":"gradient_totals","query":0,"variables":[0],"norms":[0.25]}
{"record":"gradient_scaling","stages":[{"kind":"backward","scale":256,"by_scaler":true},{"kind":"clip","gradient":[1,0,0,0,2,2,2,2]}]}
{"record":"data_parallel","type":"DDP","ranks":[0,2],"frozen":[0]}
{"record":"replica_step","paused":true})"),
      file);
  const trace::Trace copy = trace_file::read(file.str());
  const auto& use = copy.gradient_use;
  CHECK(use->discards.at(0).count == 3);
  CHECK(use->discards.at(0).query == trace::QueryId{0});
  CHECK(use->discards.at(0).hooked);
  CHECK(use->reused.size() == 1);
  CHECK(use->carried.at(0).variables.size() == 1);
  CHECK(use->totals.at(0).norms == std::vector{0.25});
  const std::vector<trace::ScalingStage>& stages = use->scalings.at(0).stages;
  CHECK(stages.at(0).scale == 256);
  CHECK_FALSE(stages.at(0).gradient.measured());
  CHECK(stages.at(1).kind == trace::StageKind::clip);
  CHECK(stages.at(1).gradient.norm == 2);
  CHECK(use->wrappers.at(0).ranks == std::vector{0, 2});
  CHECK(copy.text(use->wrappers.at(0).type) == "DDP");
  CHECK(use->replica_steps.at(0).paused);
}

TEST_CASE("a record of gradient use must name earlier ones") {
  for (const char* record :
       {R"({"record":"discarded_passes","optimizer_step":1})", R"({"record":"replica_step"})",
        R"({"record":"reused_pass"})", R"({"record":"data_parallel","variables":[1]})",
        R"({"record":"gradient_totals","query":0,"variables":[0]})",
        R"({"record":"gradient_scaling","stages":[{"kind":"other"}]})"}) {
    CAPTURE(record);
    CHECK_THROWS_AS(after_one_step(record), trace::InputError);
  }
}

}  // namespace whygrad::test
