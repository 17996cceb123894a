#include "app/session/session.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "app/session/files/edited_bytes.hpp"
#include "app/session/load.hpp"
#include "app/session/named_values.hpp"
#include "app/session/recorded_sources.hpp"
#include "app/session/repair/engine_runner.hpp"
#include "app/session/sources.hpp"
#include "engine/analysis/analyze.hpp"
#include "importers/dsl/run.hpp"

namespace whygrad::session {
namespace {

dsl::RunOptions run_options(const Options& options, trace::Request request = {}) {
  return {options.zero_filled, options.limits, options.progress, std::move(request)};
}

std::vector<analysis::LostGradientProbe> unanswered_probes(const analysis::Examination& examination) {
  std::set<trace::QueryId> answered;
  for (const trace::LostGradient& lost : examination.trace->evidence.lost_gradients)
    answered.insert(lost.query);
  std::vector<analysis::LostGradientProbe> probes =
      analysis::lost_gradient_probes(*examination.trace, examination.diagnosis);
  std::erase_if(probes, [&](const auto& wanted) { return answered.contains(wanted.query); });
  return probes;
}

// The program does not make this query, so a new run has to be asked for it again.
trace::Probe probe_behind(const trace::Query& query) {
  trace::Probe probe{.targets = query.targets};
  for (const trace::Source& source : query.sources) probe.sources.push_back(source.value);
  return probe;
}

}  // namespace

Session::Session(const Input& input, Options options, edits::SourceReader recorded)
    : options_(std::move(options)), sources_(std::move(recorded)) {
  examination_.name = input.name;
  try {
    load(input);
    ask_as_told();
  } catch (trace::InputError& error) {
    if (error.file.empty()) error.file = input.name;
    throw;
  }
  diagnose();
}

Session Session::adopting(analysis::Examination diagnosed, Options options, edits::SourceReader sources) {
  Session session;
  session.options_ = std::move(options);
  session.examination_ = std::move(diagnosed);
  session.sources_ = std::move(sources);
  return session;
}

void Session::load(const Input& input) {
  Loaded loaded = load_input(input, options_);
  if (auto* program = std::get_if<dsl::Program>(&loaded)) {
    program_ = std::make_shared<dsl::Program>(std::move(*program));
    examination_.trace = std::make_shared<trace::Trace>(dsl::run(*program_, run_options(options_)).trace);
    if (program_->saved_model == nullptr) text_ = std::make_shared<Input>(input);
    sources_ = sources_of(input, options_.limits);
    return;
  }
  examination_.trace = std::make_shared<trace::Trace>(std::get<trace::Trace>(std::move(loaded)));
  const std::string folder =
      options_.folder.empty() ? std::filesystem::path(input.name).parent_path().string() : options_.folder;
  if (!sources_) sources_ = recorded_sources(trace(), {".", folder});
  if (options_.zero_filled) {
    editable_trace().run.notices.push_back(
        {"a saved trace cannot be run again, so `--unconnected` changes nothing"});
  }
}

// The questions that the options put beside the program's own.
void Session::ask_as_told() {
  if (!options_.target.empty()) probe_by_name();
  if (options_.components) add_components(analysis::components(trace()));
}

// It has run, and is not diagnosed yet.
Session Session::edited(const std::vector<edits::Edit>& edits, Options options) const {
  if (text_ == nullptr) throw trace::InputError("only a script or a notebook can be run with edits");
  Session session;
  session.options_ = std::move(options);
  session.examination_.name = examination_.name;
  session.load({text_->name, edited_bytes(*text_, edits, options_.limits)});
  session.ask_as_told();
  return session;
}

analysis::Examination Session::with_edits(const std::vector<edits::Edit>& edits,
                                          trace::Progress* progress) const {
  Options options = options_;
  options.progress = progress;
  Session session = edited(edits, std::move(options));
  session.diagnose();
  return std::move(session.examination_);
}

Repair Session::prove_fixes(Effort effort, trace::Progress* progress) {
  const auto has_no_fix = [](const analysis::Finding& finding) { return finding.fixes.empty(); };
  if (!can_run_again() || std::ranges::all_of(examination_.diagnosis.findings, has_no_fix))
    return {.before = {examination_}, .after = {examination_}};
  // An earlier proof has put chains in the place of the fixes that were proposed, and left some out.
  if (std::exchange(has_tried_fixes_, true)) analyze();
  EngineRunner runner(*this, effort, progress);
  Repair result = repair({{examination_}, sources_}, runner, {.effort = effort, .progress = progress});
  examination_ = result.before.front();
  return result;
}

void Session::probe_by_name() {
  try {
    const trace::ValueId target = find_target(trace(), options_.target);
    add_probe(target, find_sources(trace(), options_.sources, target));
  } catch (const trace::InputError& error) {
    // A program that stopped early may never have reached the name, and its failure is the news.
    if (!trace().run.failure) throw;
    editable_trace().run.notices.push_back({std::string("there was no probe, since ") + error.what()});
  }
}

trace::QueryId Session::probe(trace::ValueId target, const std::vector<trace::ValueId>& sources) {
  const trace::QueryId query = add_probe(target, sources);
  diagnose();
  return query;
}

void Session::check_components(const std::vector<trace::ScopeId>& scopes) {
  add_components(scopes);
  diagnose();
}

void Session::inspect(trace::QueryId query, const std::vector<trace::ValueId>& values) {
  if (!can_run_again()) return;
  trace::Request request;
  const std::vector<trace::Inspection>& known = trace().evidence.inspections;
  for (const trace::ValueId value : values) {
    const auto same = [&](const trace::Inspection& other) {
      return other.value == value && other.query == query;
    };
    if (std::none_of(known.begin(), known.end(), same)) request.inspections.push_back({value, query});
  }
  if (request.inspections.empty()) return;
  if (trace().queries.contains(query) && trace().queries[query].kind == trace::QueryKind::probe) {
    request.probes.push_back(probe_behind(trace().queries[query]));
  }
  for (trace::Inspection& inspection : run_again(std::move(request)).inspections) {
    editable_trace().evidence.inspections.push_back(std::move(inspection));
  }
}

trace::QueryId Session::add_probe(trace::ValueId target, const std::vector<trace::ValueId>& sources) {
  trace::Query query = std::move(answer({{.targets = {target}, .sources = sources}}).front());
  return editable_trace().queries.add(std::move(query));
}

void Session::add_components(const std::vector<trace::ScopeId>& scopes) {
  std::set<trace::ScopeId> seen;
  for (const trace::ComponentProbe& component : trace().evidence.components) seen.insert(component.scope);
  std::vector<trace::ScopeId> fresh;
  std::vector<trace::Probe> probes;
  for (const trace::ScopeId scope : scopes) {
    if (!seen.insert(scope).second) continue;
    fresh.push_back(scope);
    probes.push_back(analysis::component_probe(trace(), scope));
  }
  std::vector<trace::Query> queries = answer(probes);
  for (std::size_t index = 0; index < fresh.size(); ++index) {
    editable_trace().evidence.components.push_back({fresh[index], std::move(queries[index])});
  }
  if (seen.empty())
    editable_trace().run.notices.push_back({"the model calls no function or layer to check alone"});
}

void Session::analyze() {
  examination_.diagnosis = analysis::analyze(trace(), options_.ignored_rules, sources_);
}

void Session::diagnose() {
  analyze();
  if (!can_run_again()) return;
  const std::vector<analysis::LostGradientProbe> wanted = unanswered_probes(examination_);
  if (wanted.empty()) return;

  trace::Request request;
  for (const analysis::LostGradientProbe& lost : wanted) request.probes.push_back(lost.probe);
  trace::Answers answers = run_again(std::move(request));
  if (answers.probes.size() != wanted.size()) return;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    if (answers.probes[index].error) continue;
    for (trace::Source& source : answers.probes[index].sources) {
      editable_trace().evidence.lost_gradients.push_back({wanted[index].query, std::move(source)});
    }
  }
  analyze();
}

// A run that was cancelled has no answers.
trace::Answers Session::run_again(trace::Request request) const {
  const auto cancelled = [&] { return options_.progress != nullptr && options_.progress->cancelled; };
  if (cancelled()) return {};
  trace::Answers answers = dsl::run(*program_, run_options(options_, std::move(request))).answers;
  return cancelled() ? trace::Answers() : std::move(answers);
}

std::vector<trace::Query> Session::answer(const std::vector<trace::Probe>& probes) const {
  std::vector<trace::Query> queries;
  if (can_run_again() && !probes.empty()) queries = run_again({.probes = probes}).probes;
  while (queries.size() < probes.size())
    queries.push_back(analysis::answer_from_connectivity(trace(), probes[queries.size()]));
  return queries;
}

// Copies the trace only if someone else holds it. The session made it, so it is not const underneath.
trace::Trace& Session::editable_trace() {
  if (examination_.trace.use_count() > 1) examination_.trace = std::make_shared<trace::Trace>(trace());
  return const_cast<trace::Trace&>(trace());
}

analysis::Examination examine(const std::string& text, const std::string& name, const Options& options) {
  return Session({name, text}, options).examination();
}

}  // namespace whygrad::session
