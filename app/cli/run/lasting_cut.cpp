#include "app/cli/run/lasting_cut.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "app/cli/run/fixed_choice.hpp"
#include "app/cli/run/statement_roles.hpp"
#include "engine/syntax/lexer.hpp"
#include "engine/trace/input_error.hpp"
#include "importers/dsl/decode.hpp"

namespace whygrad::cli {
namespace {

using edits::as;
using edits::is_loop;
using edits::Source;
using syntax::Expr;
using syntax::Stmt;
using trace::FrameId;
using trace::Location;
using trace::Symbol;

std::string_view last_part(std::string_view dotted) { return dotted.substr(dotted.rfind('.') + 1); }

bool asks_for_gradients(std::string_view callee) {
  const std::string_view name = last_part(callee);
  return name == "backward" || name == "manual_backward" || name == "grad" || name == "gradient" ||
         name == "gradients";
}

// Or else the statement at the top level.
const Stmt* function_around(const Source& source, const Stmt* statement) {
  while (edits::defined_by<syntax::Function>(statement) == nullptr && source.parent(statement) != nullptr)
    statement = source.parent(statement);
  return statement;
}

// Whether that holds of the statement, or of one around it within its function.
template <typename Predicate>
bool is_under(const Source& source, const Stmt* statement, Predicate holds) {
  for (const Stmt* function = source.function_of(statement); statement != function;
       statement = source.parent(statement)) {
    if (holds(statement)) return true;
  }
  return false;
}

// Whether `other` is in the block of `member`, or is the header of that block.
bool shares_block(const Source& source, const Stmt* member, const Stmt* other) {
  if (other != nullptr && other == source.parent(member)) return true;
  while (other != nullptr && &source.block_of(other) != &source.block_of(member))
    other = source.parent(other);
  return other != nullptr;
}

// But for comments and what strings say. A line that is no whole statement cannot be compared.
bool differ_in_code(std::string_view recorded, std::string_view line) {
  const auto code_of = [](const syntax::Token& token) {
    return token.kind == syntax::TokenKind::string ? std::string_view() : std::string_view(token.text);
  };
  try {
    const std::vector<syntax::Token> tokens = syntax::tokenize(recorded, {});
    return tokens.size() > 1 && !std::ranges::equal(tokens, syntax::tokenize(line, {}), {}, code_of, code_of);
  } catch (const trace::InputError&) {
    return false;
  }
}

class CutInText {
 public:
  CutInText(const trace::Trace& trace, const analysis::Finding& finding, std::int64_t last_whole_step,
            const SourceReader& read)
      : trace_(trace), finding_(finding), read_(read) {
    for (const trace::Frame& frame : trace.frames()) asking_lines_.try_emplace(frame.location.file);
    for (const trace::Query& query : trace.queries) {
      if (query.step > last_whole_step) continue;
      for (const FrameId frame : stack_of(query.frame))
        asking_lines_[trace.location(frame).file].insert(trace.location(frame).span.line);
    }
  }

  bool lasts() {
    const std::vector<FrameId> query = stack_of(trace_.queries[finding_.query].frame);
    const FrameId maker = frame_that_spells_the_cut();
    if (query.empty() || maker == FrameId::none) return false;
    return is_straight_between(stack_of(finding_.frame), query) &&
           is_straight_between(stack_of(maker), query) && !calls_something_changeable() &&
           !has_another_phase(query);
  }

 private:
  // Outermost first.
  std::vector<FrameId> stack_of(FrameId frame) const {
    std::vector<FrameId> stack;
    for (; frame != FrameId::none; frame = trace_.frames()[frame].caller) stack.push_back(frame);
    std::reverse(stack.begin(), stack.end());
    return stack;
  }

  // Empty if the file cannot be read.
  const Source& source_of(Symbol file) {
    std::unique_ptr<Source>& source = sources_[file];
    try {
      if (source == nullptr) source = Source::parse(dsl::decode(read_(trace_.text(file)).value_or("")));
    } catch (const trace::InputError&) {
      source = nullptr;
    }
    if (source == nullptr) source = Source::parse("");
    return *source;
  }
  const Source& source_of(FrameId frame) { return source_of(trace_.location(frame).file); }

  // Null if the file cannot be read, or is no longer the one that ran.
  const Stmt* statement_at(FrameId frame) {
    const Location place = trace_.location(frame);
    const Source& source = source_of(place.file);
    const int line = place.span.line;
    return differ_in_code(trace_.source_line(place.file, line), source.text().line(line))
               ? nullptr
               : source.statement_at(place.span);
  }

  // Without columns, a frame may mean any statement of its line.
  std::vector<const Expr*> expressions_at(FrameId frame) {
    const int line = trace_.location(frame).span.line;
    std::vector<const Expr*> all;
    if (statement_at(frame) == nullptr) return all;
    for (const Stmt* statement : source_of(frame).statements()) {
      if (statement->span.line > line || statement->span.end_line < line) continue;
      const std::vector<const Expr*> own = edits::expressions_in(statement);
      all.insert(all.end(), own.begin(), own.end());
    }
    return all;
  }

  // A cut that the user's line does not spell is made inside a library, on conditions that cannot be seen.
  FrameId frame_that_spells_the_cut() {
    const trace::Node& node = trace_.nodes[finding_.node];
    if (finding_.rule == "outside-tape") return frame_that_pauses();
    std::string_view call = last_part(trace_.text(node.call));
    call = call.substr(0, call.find(' '));  // `.data =`
    std::vector<std::string_view> spellings{call, trace_.text(node.op)};
    if (finding_.rule == "left-framework") spellings.insert(spellings.end(), {"float", "detach"});
    const bool is_spelt = std::ranges::any_of(expressions_at(finding_.frame), [&](const Expr* expression) {
      if (as<syntax::Compare>(expression) != nullptr) return finding_.rule == "integer-path";
      const std::string_view name = edits::last_name(expression);
      return !name.empty() && std::ranges::count(spellings, name) > 0;
    });
    return is_spelt ? finding_.frame : FrameId::none;
  }

  bool is_decorated_to_pause(FrameId frame) {
    const auto* function =
        edits::defined_by<syntax::Function>(source_of(frame).function_of(statement_at(frame)));
    return function != nullptr && std::ranges::any_of(function->decorators, always_pauses);
  }

  FrameId frame_that_pauses() {
    for (const FrameId frame : stack_of(finding_.frame)) {
      if (is_decorated_to_pause(frame)) return frame;
    }
    const auto last = std::find_if(trace_.pauses.rbegin(), trace_.pauses.rend(),
                                   [&](const trace::Pause& pause) { return pause.moment <= finding_.node; });
    if (last == trace_.pauses.rend()) return FrameId::none;
    const bool is_blamed = std::ranges::any_of(finding_.related, [&](const analysis::Label& label) {
      return label.location == trace_.location(last->frame);
    });
    const auto pauses = [](const Expr* call) {
      return as<syntax::Call>(call) != nullptr && always_pauses(call);
    };
    return is_blamed && std::ranges::any_of(expressions_at(last->frame), pauses) ? last->frame
                                                                                 : FrameId::none;
  }

  // The callers that both share lie outside the step. Below them, no branch may decide what the loss is made
  // of.
  bool is_straight_between(const std::vector<FrameId>& cut, const std::vector<FrameId>& query) {
    auto [to_cut, to_query] = std::mismatch(cut.begin(), cut.end(), query.begin(), query.end());
    if (to_cut != cut.end() && to_query != query.end()) {
      const trace::Frame &first = trace_.frames()[*to_cut], &second = trace_.frames()[*to_query];
      if (first.location.file == second.location.file && first.function == second.function &&
          !is_straight_step(*to_cut++, *to_query++))
        return false;
    } else if (to_cut == cut.end() && !is_straight_step(cut.back(), cut.back())) {
      return false;
    }
    return std::all_of(to_cut, cut.end(), [&](FrameId frame) { return is_straight_function(frame, true); }) &&
           std::all_of(to_query, query.end(),
                       [&](FrameId frame) { return is_straight_function(frame, false); });
  }

  // From the top of the training loop, or of the function that makes one step, to the query.
  bool is_straight_step(FrameId cut_frame, FrameId query_frame) {
    const Stmt *cut = statement_at(cut_frame), *query = statement_at(query_frame);
    if (cut == nullptr || query == nullptr) return false;
    const Source& source = source_of(cut_frame);
    const Stmt* top = cut;
    for (const Stmt* inner = cut; source.parent(inner) != nullptr; inner = source.parent(inner)) {
      const Stmt* header = source.parent(inner);
      const bool holds_query = shares_block(source, inner, query);
      if (!holds_query || is_loop(header) || edits::defined_by<syntax::Function>(header) != nullptr)
        top = header;
      if (holds_query && top == header) break;
    }
    // A cut after the query spoils the next step.
    const int end = cut->span.line > query->span.line ? top->extent.end_line : query->span.end_line;
    return is_straight(source, top->span.line, end, cut, query);
  }

  bool is_straight_function(FrameId frame, bool leads_to_cut) {
    const Stmt* statement = statement_at(frame);
    if (statement == nullptr) return false;
    const Source& source = source_of(frame);
    const Stmt* top = function_around(source, statement);
    if (leads_to_cut) return is_straight(source, top->span.line, top->extent.end_line, statement, nullptr);
    return is_straight(source, top->span.line, statement->span.end_line, top, statement);
  }

  bool is_straight(const Source& source, int first_line, int last_line, const Stmt* cut, const Stmt* query) {
    const auto is_within = [&](const Stmt* statement) {
      return statement != nullptr && statement->span.line >= first_line;
    };
    for (const Stmt* statement : source.statements()) {
      if (!is_within(statement) || statement->span.line > last_line) continue;
      for (std::string& callee : callees_of(statement)) callees_.insert(std::move(callee));
      if (statement->span.line != cut->span.line && !can_reroute(statement, cut->span.line)) continue;
      for (const Stmt* inner = statement; is_within(inner); inner = source.parent(inner)) {
        if (may_choose_anew(source, inner)) return false;
        const bool holds_whole_step = shares_block(source, inner, query) && shares_block(source, inner, cut);
        if (is_within(source.parent(inner)) && !holds_whole_step && may_be_skipped_anew(source, inner))
          return false;
      }
    }
    return true;
  }

  // The step calls a function that picks what it returns, as a term that is 0 during a warm-up does, or a
  // name that the loop gives another meaning.
  bool calls_something_changeable() {
    std::set<std::string_view> names;
    for (const std::string& callee : callees_) names.insert(last_part(callee));
    for (const auto& entry : asking_lines_) {
      const Source& source = source_of(entry.first);
      const auto chooses = [&](const Stmt* statement) {
        return may_choose_anew(source, statement) || may_be_skipped_anew(source, statement);
      };
      for (const Stmt* statement : source.statements()) {
        const auto* function = edits::defined_by<syntax::Function>(source.function_of(statement));
        const auto* assign = as<syntax::Assign>(statement);
        const bool picks =
            as<syntax::Return>(statement) != nullptr && function != nullptr && names.contains(function->name);
        const bool rebinds = assign != nullptr &&
                             callees_.contains(edits::dotted_name(assign->targets.front())) &&
                             is_under(source, statement, is_loop);
        if ((picks || rebinds) && is_under(source, statement, chooses)) return true;
      }
    }
    return false;
  }

  // A call that no whole step has made yet asks for gradients too, or calls what led to the query: a GAN's
  // other half, or the loop that follows a warm-up.
  bool has_another_phase(const std::vector<FrameId>& query) {
    const Stmt* asking = statement_at(query.back());
    if (asking == nullptr) return true;
    std::set<std::string, std::less<>> functions;
    for (const FrameId frame : query) functions.insert(trace_.text(trace_.frames()[frame].function));
    const std::string asking_call = outermost_callee(asking);
    const auto trains = [&](const std::string& callee) {
      return asks_for_gradients(callee) || functions.contains(last_part(callee)) || callee == asking_call;
    };
    for (const auto& [file, lines] : asking_lines_) {
      const Source& source = source_of(file);
      for (const Stmt* statement : source.statements()) {
        const auto run = lines.lower_bound(statement->span.line);
        if ((run != lines.end() && *run <= statement->span.end_line) ||
            !std::ranges::any_of(callees_of(statement), trains))
          continue;
        if (file != trace_.location(query.back()).file || !are_alternatives(source, statement, asking))
          return true;
      }
    }
    return false;
  }

  const trace::Trace& trace_;
  const analysis::Finding& finding_;
  const SourceReader& read_;
  std::map<Symbol, std::set<int>>
      asking_lines_;  // of each file that ran: what led to the queries of whole steps
  std::map<Symbol, std::unique_ptr<Source>> sources_;
  std::set<std::string> callees_;  // of the statements found straight
};

}  // namespace

bool is_lasting_cut(const trace::Trace& trace, const analysis::Finding& finding, std::int64_t last_whole_step,
                    const SourceReader& read) {
  return finding.node != trace::NodeId::none && finding.frame != FrameId::none &&
         finding.query != trace::QueryId::none && CutInText(trace, finding, last_whole_step, read).lasts();
}

}  // namespace whygrad::cli
