#include "importers/trace/trace_file.hpp"

#include <fstream>
#include <sstream>

#include <doctest/doctest.h>

#include "engine/trace/input_error.hpp"
#include "importers/trace/gzip_lines.hpp"

namespace whygrad::trace_file {
namespace {

using namespace trace;

const std::string header = R"({"format":"whygrad-trace","version":1})"
                           "\n";
const std::string one_node = R"({"record":"node","outputs":[{}]})"
                             "\n";

// Between them, `version_1` and `stated_facts` have every record and field, and must stay readable as they
// are.
std::string stored(const std::string& name = "version_1") {
  std::ostringstream bytes;
  bytes << std::ifstream("tests/importers/trace/" + name + ".wgtrace", std::ios::binary).rdbuf();
  return bytes.str();
}

std::string written(const Trace& trace) {
  std::ostringstream bytes;
  write(trace, bytes);
  return bytes.str();
}

std::string unpacked(const std::string& bytes) {
  std::string text;
  LineReader lines(bytes, {});
  while (const auto line = lines.next()) text.append(*line).append("\n");
  return text;
}

std::string packed(const std::string& line) {
  std::ostringstream bytes;
  LineWriter lines(bytes);
  lines.add(line);
  lines.finish();
  return bytes.str();
}

std::string refusal(const std::string& bytes, const Limits& limits = {}) {
  try {
    read(bytes, limits);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

void check_run(const Trace& trace) {
  const Run& run = trace.run;
  CHECK(run.dialect == Dialect::pytorch);
  CHECK((run.producer == "torch 2.10.0" && run.output == "printed\n"));
  CHECK((run.recorded && !run.truncated && run.rank == 0));
  REQUIRE(run.failure);
  CHECK(
      (run.failure->type == "ValueError" && run.failure->message == "bad" && run.failure->help == "mend it"));
  CHECK(trace.location(run.failure->frame).span == Span{4, 1, 4, 8});
  CHECK((run.notices.at(0).message == "compiled code was not seen" && run.notices[0].frame == FrameId{0}));
  const Frame& inner = trace.frames()[FrameId{1}];
  CHECK((trace.text(inner.function) == "step" && inner.caller == FrameId{0}));
  CHECK(trace.source_line(inner.location.file, 3) == "w = größe()");
  CHECK(trace.source_text(inner.location) == "w.sum()");
}

void check_data_flow(const Trace& trace) {
  const Scope& scope = trace.scopes[ScopeId{1}];
  CHECK((scope.kind == ScopeKind::layer && scope.parent == ScopeId{0} && scope.iteration == 2));
  CHECK((trace.text(scope.name) == "head" && trace.text(scope.type) == "Linear"));
  CHECK((scope.frame == FrameId{1} && scope.declared == FrameId{0}));
  const Variable& variable = trace.variables[VariableId{0}];
  CHECK((trace.text(variable.name) == "w" && variable.frame == FrameId{0}));
  CHECK((!variable.trainable && !variable.parameter));
  const Node& node = trace.nodes[NodeId{1}];
  CHECK((trace.text(node.op) == "sum" && trace.text(node.call) == "w.sum" && node.role == Role::custom));
  CHECK((node.scope == ScopeId{1} && node.frame == FrameId{1} && trace.recorded_by(TapeId{0}, node)));
  CHECK((node.inputs[0].flow == Flow::differentiable && !node.inputs[0].inferred));
  CHECK((node.inputs[1].flow == Flow::leaves_framework && node.inputs[1].inferred));
  CHECK(trace.values[ValueId{0}].variable == VariableId{0});
  const Value& value = trace.values[node.outputs[0]];
  CHECK((trace.text(value.name) == "loss" && trace.text(value.dtype) == "int32"));
  CHECK((value.domain == Domain::integer && value.home == Home::host && value.shape == Shape{-1, 3}));
  CHECK(value.stats == Stats{6, 1, 2, 3, -0.5, 1e-30, 0.1, INFINITY});
}

void check_events(const Trace& trace) {
  const Tape& tape = trace.tapes[TapeId{0}];
  CHECK((tape.persistent && !tape.watches_variables && tape.frame == FrameId{0}));
  CHECK((trace.text(trace.bindings.at(0).name) == "loss" && trace.bindings[0].moment == Moment{2}));
  CHECK((!trace.watches.at(0).on && trace.watches[0].moment == Moment{0}));
  CHECK((trace.text(trace.pauses.at(0).call) == "no_grad" && trace.pauses[0].frame == FrameId{1}));
  CHECK((trace.optimizer_setups.at(0).optimizer == 1 && trace.optimizer_setups[0].variables.size() == 1));
  const OptimizerStep& step = trace.optimizer_steps.at(0);
  CHECK((step.optimizer == 1 && step.step == 7 && trace.text(step.type) == "SGD" &&
         step.created == FrameId{0}));
  CHECK(
      (step.variables.at(0).stale && !step.variables[0].trainable && step.variables[0].gradient->all_zero()));
  CHECK(!trace.gradient_reads.at(0).gradient->measured());
}

void check_queries(const Trace& trace) {
  const Query& query = trace.queries[QueryId{0}];
  CHECK((query.kind == QueryKind::backward && query.tape == TapeId{0} && query.step == 5000));
  CHECK((query.zero_filled && query.allows_unused && !query.measured && query.moment == Moment{1}));
  CHECK((query.targets == std::vector{ValueId{1}} && query.seeds == std::vector{ValueId{0}}));
  CHECK((trace.text(query.sources.at(0).name) == "ws[0]" && query.sources[0].gradient_shape == Shape{2}));
  CHECK((query.sources[0].gradient->norm == 1.5 && !query.sources.at(1).gradient));
  const BackwardStep& step = query.steps.at(0);
  CHECK((step.incoming[0].value == ValueId{1} && step.outgoing[0].stats.size == 2));
  CHECK(std::ranges::equal(step.refused, std::vector{ValueId{0}}));
  REQUIRE(query.error);
  CHECK((query.error->type == "RuntimeError" && query.error->message == "freed"));
  CHECK((query.error->fault == QueryFault::tape_used_up && query.error->node == NodeId{1}));

  const GradientCheck& check = trace.evidence.gradient_checks.at(0);
  CHECK((check.claimed == 2 && std::isnan(check.numeric) && check.error == 0.5 && check.input == ValueId{0}));
  CHECK((check.multiple_of_incoming == 0.0 && check.flat_or_identity));
  CHECK(trace.evidence.gradient_checks.at(1).skipped == "it is random");
  CHECK(trace.evidence.lost_gradients.at(0).source.gradient->norm == 6);
  CHECK(trace.evidence.components.at(0).query.kind == QueryKind::probe);
}

void check_contents(const Trace& trace) {
  check_run(trace);
  check_data_flow(trace);
  check_events(trace);
  check_queries(trace);
}

TEST_CASE("a stored file of version 1 opens with all that it holds") {
  CHECK(is_trace(stored()));
  check_contents(read(stored()));
}

TEST_CASE("writing and reading lose nothing") {
  const std::string bytes = written(read(stored()));
  check_contents(read(bytes));
  CHECK(written(read(bytes)) == bytes);
}

void check_stated_facts(const Trace& trace) {
  const Run& run = trace.run;
  CHECK((run.rank == 1 && run.world_size == 4));
  REQUIRE(run.steps);
  CHECK((run.steps->count == 400 && run.steps->full == Ranges{{0, 11}, {398, 399}}));
  CHECK((run.gaps.at(0).help == "turn them off" && run.gaps[0].frame == FrameId{0}));
  CHECK(run.failure.value().fault == FailureFault::other);
  CHECK(trace.queries[QueryId{0}].loss_scale == 1024);
  CHECK((trace.nodes[NodeId{0}].copy && !trace.nodes[NodeId{0}].adopts && !trace.nodes[NodeId{0}].capture));
  CHECK((!trace.nodes[NodeId{1}].copy && trace.nodes[NodeId{1}].adopts && trace.nodes[NodeId{1}].capture));
  REQUIRE(trace.history.size() == 2);
  const HistorySpan& early = trace.history[0];
  CHECK((early.last == 31 && early.loss.value().low == 0.5 && early.loss->peak_step == 0));
  const Extremes& norm = early.norms.at(0).norm;
  CHECK((norm.low == 0.25 && norm.high == 8 && norm.peak_step == 17 && norm.non_finite == 1));
  const HistorySpan& late = trace.history[1];
  CHECK(
      (late.first == 32 && !late.loss && !late.norms.at(0).norm.high && late.norms[0].norm.non_finite == 3));
}

TEST_CASE("the facts that a recorder states are read, and written back") {
  check_stated_facts(read(stored("stated_facts")));
  const std::string bytes = written(read(stored("stated_facts")));
  check_stated_facts(read(bytes));
  CHECK(written(read(bytes)) == bytes);
}

TEST_CASE("a frozen value replaces an earlier one of its name and place, and is written back") {
  const Trace trace = read(written(read(R"({"format":"whygrad-trace","version":1}
{"record":"frame","file":"train.py","span":[7]}
{"record":"frozen_value","name":"rate","traced":"0.0","current":"0.1","function":"step","frame":0}
{"record":"frozen_value","name":"rate","traced":"0.0","current":"0.2","function":"step","frame":0}
{"record":"query","crossed_graph":true,"crossed_branch":true}
)")));
  REQUIRE(trace.run.frozen_values.size() == 1);
  const FrozenValue& value = trace.run.frozen_values[0];
  CHECK(
      (value.name == "rate" && value.traced == "0.0" && value.current == "0.2" && value.function == "step"));
  CHECK((trace.queries[QueryId{0}].crossed_graph && trace.queries[QueryId{0}].crossed_branch));
}

TEST_CASE("a world size that does not hold the rank is dropped") {
  CHECK_FALSE(read(header + R"({"record":"amend_run","rank":2,"world_size":2})").run.world_size);
}

TEST_CASE("the fault of a crash that states none is derived from whole words") {
  const auto fault_of = [](const std::string& type, const std::string& message,
                           const std::string& line = "") {
    const std::string records = R"({"record":"source","file":"a","lines":{"1":")" + line + "\"}}\n" +
                                R"({"record":"frame","file":"a","span":[1]})"
                                "\n"
                                R"({"record":"query","error":{"type":"LookupError"}})"
                                "\n"
                                R"({"record":"failure","frame":0,"type":")" +
                                type + R"(","message":")" + message + "\"}\n";
    return read(header + records).run.failure.value().fault;
  };
  CHECK(fault_of("KeyError", "'info'") == FailureFault::other);
  CHECK(fault_of("OSError", "no finance data for Nonesuch") == FailureFault::other);
  CHECK(fault_of("KeyError", "'a'", "x = d['a'] or None") == FailureFault::other);
  CHECK(fault_of("ValueError", "Tensor had Inf values") == FailureFault::non_finite);
  CHECK(fault_of("AssertionError", "", "assert not loss.isnan()") == FailureFault::non_finite);
  CHECK(fault_of("AssertionError", "", "assert g is not None") == FailureFault::missing_gradient);
  CHECK(fault_of("TypeError", "unsupported operand: 'NoneType'") == FailureFault::missing_gradient);
  CHECK(fault_of("RuntimeError", "input is not positive-definite") == FailureFault::invalid_values);
  CHECK(fault_of("AttributeError", "no attribute 'assign_sub'") == FailureFault::not_a_variable);
  CHECK(fault_of("LookupError", "no entry") == FailureFault::query);
  CHECK(fault_of("StagingError", "in user code: LookupError: no entry") == FailureFault::query);
}

TEST_CASE("a notice that told of something unchecked becomes a gap") {
  const Run run =
      read(header +
           R"({"record":"notice","message":"the recorder met a problem, so the trace lacks some detail"}
{"record":"notice","message":"ops inside TorchScript cannot be seen"}
{"record":"notice","message":"too many ops ran within a few steps, so some were not recorded"})")
          .run;
  CHECK(run.notices.size() == 1);
  REQUIRE(run.gaps.size() == 2);
  CHECK((run.gaps[1].message.starts_with("too many ops") && !run.gaps[1].help.empty()));
}

TEST_CASE("statistics are exact unless they are marked as estimated") {
  const std::string node =
      R"({"record":"node","outputs":[{"stats":[9,0,0,0,1,2,1,4,true]},{"stats":[9,0,0,0,1,2,1,4]}]})";
  const Trace trace = read(written(read(header + node)));
  CHECK(trace.values[ValueId{0}].stats.estimated);
  CHECK_FALSE(trace.values[ValueId{1}].stats.estimated);
}

TEST_CASE("a check keeps whether it tried a zero gradient, and what came of it") {
  for (const std::optional<bool> ignores :
       {std::optional<bool>(), std::optional(false), std::optional(true)}) {
    Trace trace = read(stored());
    trace.evidence.gradient_checks.at(0).ignores_incoming = ignores;
    CHECK((read(written(trace)).evidence.gradient_checks.at(0).ignores_incoming == ignores));
  }
}

TEST_CASE("tensor contents are not stored") {
  Trace trace = read(stored());
  trace.queries[QueryId{0}].sources[0].elements = {123456.0};
  trace.evidence.inspections.push_back({.value = ValueId{0}, .data = Contents{{123456.0}}});
  CHECK(unpacked(written(trace)).find("123456") == std::string::npos);
}

TEST_CASE("plain text and several gzip members are read, and models are not taken for traces") {
  CHECK(is_trace(unpacked(stored())));
  check_contents(read(unpacked(stored())));
  CHECK(read(packed(header) + packed(one_node) + packed(one_node)).nodes.size() == 2);
  CHECK_FALSE(is_trace(R"({"format": "whygrad-model"})"));
  CHECK_FALSE(is_trace("# whygrad-trace"));
}

TEST_CASE("a file that is cut off anywhere opens up to its last whole record") {
  const std::string text = unpacked(stored());
  std::size_t nodes = 0;
  for (std::size_t size = text.find('\n'); size + 2 < text.size(); size += 13) {
    const Trace trace = read(text.substr(0, size));
    CHECK(trace.run.truncated);
    CHECK(trace.nodes.size() >= nodes);
    nodes = trace.nodes.size();
  }
  CHECK(nodes == 2);

  const Trace cut = read(stored().substr(0, stored().size() * 3 / 4));
  CHECK((cut.run.truncated && cut.nodes.size() == 2));
  CHECK(read(written(cut)).run.truncated);
  CHECK(refusal(stored().substr(0, 20)) == "the trace is cut off before its first record");
}

TEST_CASE("a variable has a version even if the file ends before it") {
  CHECK(read(header + R"({"record":"variable"})").values[ValueId{0}].variable == VariableId{0});
}

TEST_CASE("a newer version, another format and damage are named") {
  CHECK(refusal(R"({"format":"whygrad-trace","version":2,"dialect":"new"})") ==
        "the trace has format version 2, and this whygrad reads up to version 1");
  CHECK(refusal(packed("some\nnotes")) == "this is not a whygrad trace");
  std::string damaged = stored();
  damaged[damaged.size() - 6] ^= 1;
  CHECK(refusal(damaged).starts_with("the trace is damaged"));
}

TEST_CASE("a record that would mislead the analysis is refused with its line") {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"record":"node","inputs":[1],"outputs":[{}]})", "`inputs` names id 1"},
      {R"({"record":"node","inputs":[{}]})", "`from` is missing"},
      {R"({"record":"node","listening":[0]})", "`listening` names id 0"},
      {R"({"record":"node","outputs":[{"variable":0}]})", "`variable` names id 0"},
      {R"({"record":"node","outputs":[{"shape":[-2]}]})", "`shape` must lie between"},
      {R"({"record":"node","role":"king"})", "`role` is none of the known choices"},
      {R"({"record":"scope","parent":0})", "`parent` names id 0"},
      {R"({"record":"frame","caller":0})", "`caller` names id 0"},
      {R"({"record":"frame","span":[18446744073709551615]})", "`span` must lie between"},
      {R"({"record":"binding","value":0,"moment":2})", "`moment` names id 2"},
      {R"({"record":"query","targets":[0,0],"seeds":[0]})", "`seeds` must have one value for each target"},
      {R"({"record":"query","steps":[{"node":0,"incoming":[[0]]}]})", "`incoming` must hold pairs"},
      {R"({"record":"amend_value","id":0,"stats":[1,2,0,0,0,0,0,0]})", "`stats` must lie between 0 and 1"},
      {R"({"record":"source","file":"a","lines":{"0":""}})", "the keys of `lines` must be line numbers"},
      {R"({"record":"source","file":"a","lines":{"2000000000":""}})", "the trace is too large"},
      {R"({"record":"amend_run","world_size":0})", "`world_size` must lie between 1"},
      {R"({"record":"coverage","steps":-1})", "`steps` must lie between 0"},
      {R"({"record":"coverage","steps":9,"full":[[1]]})", "`full` must hold pairs"},
      {R"({"record":"coverage","steps":9,"full":[[3,2]]})", "`full` has a range that ends before"},
      {R"({"record":"gap"})", "`message` is missing"},
      {R"({"record":"query","loss_scale":0})", "`loss_scale` must be a finite number above 0"},
      {R"({"record":"query","loss_scale":"nan"})", "`loss_scale` must be a finite number above 0"},
      {R"({"record":"query","step":9223372036854775807})", "`step` must lie between"},
      {R"({"record":"failure","fault":"mine"})", "`fault` is none of the known choices"},
      {R"({"record":"history","first":2,"last":1})", "`last` must not be below `first`"},
      {R"({"record":"history","loss":[1,2]})", "`loss` must give a low, a high"},
      {R"({"record":"history","loss":[2,1,0,0]})", "`loss` must have a finite low and high"},
      {R"({"record":"history","norms":[[0,1,2,0,0]]})", "`norms` names id 0"},
      {"[1]", "it is not a JSON object"},
  };
  for (const auto& each : cases) {
    const std::string message = refusal(header + one_node + each.first + "\n");
    CAPTURE(message);
    CHECK(message.starts_with(std::string("line 3 of the trace cannot be read: ") + each.second));
  }
}

TEST_CASE("a step keeps only the gradients of its node's own values") {
  const Trace trace =
      read(header + one_node + one_node +
           R"({"record":"query","steps":[{"node":1,"incoming":[[0,[]],[1,[]]],"refused":[0]}]})");
  CHECK(trace.queries[QueryId{0}].steps[0].incoming.size() == 1);
  CHECK(trace.queries[QueryId{0}].steps[0].refused.empty());
}

TEST_CASE("bytes that Python could not decode become replacement characters") {
  const Trace trace = read(header + R"({"record":"notice","message":"\udc80 \ud83d\ude00 \\udc80"})");
  CHECK(trace.run.notices.at(0).message == "\uFFFD \U0001F600 \\udc80");
}

TEST_CASE("an integer beyond 64 bits is a number all the same") {
  const Trace trace =
      read(header + R"({"record":"history","note":"\" 100000000000000000000","first":3,"last":3,)"
                    R"("loss":[-100000000000000000000,100000000000000000000,3,0]})");
  const Extremes loss = trace.history.at(0).loss.value_or(Extremes{});
  CHECK(loss.low == -1e20);
  CHECK(loss.high == 1e20);
}

TEST_CASE("limits are obeyed") {
  CHECK(refusal(header + one_node + one_node, {.ops = 1}).ends_with("the trace has more than 1 ops"));
  const std::string long_line = packed(header + std::string(1 << 20, ' '));
  CHECK(refusal(long_line, {.trace_bytes = 100'000}) == "the trace unpacks to more than 100000 bytes");
  CHECK(refusal(long_line, {.file_bytes = 100'000}) == "a record of the trace is over 100000 bytes long");
  std::string nested = header + R"({"record":"scope"})" + "\n";
  for (int parent = 0; parent < 20; ++parent) {
    nested += R"({"record":"scope","parent":)" + std::to_string(parent) + "}\n";
  }
  CHECK(refusal(nested, {.call_depth = 1}).ends_with("scopes are nested too deeply"));
  CHECK(refusal(header + std::string(100'000, '[') + std::string(100'000, ']') + "\n")
            .ends_with("JSON object"));
}

}  // namespace
}  // namespace whygrad::trace_file
