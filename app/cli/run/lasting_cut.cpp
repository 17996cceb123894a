#include "app/cli/run/lasting_cut.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "app/cli/run/fixed_choice.hpp"

namespace whygrad::cli {
namespace {

using trace::FrameId;
using trace::Location;
using trace::Symbol;
using Outline = std::vector<Statement>;

std::string_view last_part(std::string_view dotted) { return dotted.substr(dotted.rfind('.') + 1); }

bool asks_for_gradients(std::string_view callee) {
  const std::string_view name = last_part(callee);
  return name == "backward" || name == "manual_backward" || name == "grad" || name == "gradient" ||
         name == "gradients";
}

const Statement* parent_of(const Outline& outline, const Statement& statement) {
  return statement.parent ? &outline[*statement.parent] : nullptr;
}

// Or else the statement at the top level.
const Statement& function_around(const Outline& outline, const Statement& statement) {
  const Statement* top = &statement;
  while (!top->is_function() && top->parent) top = parent_of(outline, *top);
  return *top;
}

// Whether that holds of the statement, or of a header above it within its function.
template <typename Predicate>
bool is_under(const Outline& outline, const Statement& statement, Predicate holds) {
  for (const Statement* header = &statement; header != nullptr && !header->is_function();
       header = parent_of(outline, *header)) {
    if (std::invoke(holds, *header)) return true;
  }
  return false;
}

// `set_grad_enabled(step > 100)` and `with context:` need not.
bool always_pauses(const Statement& statement) {
  const std::vector<std::string>& words = statement.words;
  const auto name = std::ranges::find_if(words, [](const std::string& word) {
    return word == "no_grad" || word == "inference_mode" || word == "stop_recording";
  });
  const bool is_bare_decorator = name == words.end() - 1;
  return is_bare_decorator || (words.end() - name > 2 && name[1] == "(" && name[2] == ")");
}

// Whether a branch that holds this statement can give the loss another way back to the sources.
bool can_reroute(const Statement& statement, int cut_line) {
  if (statement.has("return") || statement.has("yield") || statement.has("continue")) return true;
  if (statement.targets().empty()) {
    // As in `terms.append(penalty(h))`.
    const auto adds = [](const std::string& callee) {
      const std::string_view name = last_part(callee);
      return name == "append" || name == "extend" || name == "update" || name.starts_with("add");
    };
    const std::vector<std::string> callees = statement.callees(true);
    return std::any_of(callees.begin(), callees.end(), adds);
  }
  // What `x = x.cuda()` gives still has to pass the cut.
  return statement.first_line >= cut_line || !statement.only_updates_its_targets();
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

  const Outline& outline_of(Symbol file) {
    const auto [entry, is_new] = outlines_.try_emplace(file);
    if (is_new) entry->second = outline_python(read_(trace_.text(file)).value_or(""));
    return entry->second;
  }

  // Null if the file cannot be read, or is no longer the one that ran.
  const Statement* statement_at(FrameId frame) {
    const Location place = trace_.location(frame);
    const Outline& outline = outline_of(place.file);
    const auto found = std::find_if(outline.begin(), outline.end(), [&](const Statement& statement) {
      return statement.spans(place.span.line);
    });
    if (found == outline.end()) return nullptr;
    const Outline quoted = outline_python(trace_.source_line(place.file, place.span.line));
    const bool is_same =
        quoted.empty() || found->first_line != found->last_line || quoted.front().words == found->words;
    return is_same ? &*found : nullptr;
  }

  // A cut that the user's line does not spell is made inside a library, on conditions that cannot be seen.
  FrameId frame_that_spells_the_cut() {
    const trace::Node& node = trace_.nodes[finding_.node];
    if (finding_.rule == "outside-tape") return frame_that_pauses();
    const Statement* statement = statement_at(finding_.frame);
    if (statement == nullptr) return FrameId::none;
    std::string_view call = last_part(trace_.text(node.call));
    call = call.substr(0, call.find(' '));  // `.data =`
    std::vector<std::string_view> spellings{call, trace_.text(node.op)};
    if (finding_.rule == "integer-path")
      spellings.insert(spellings.end(), {"<", ">", "<=", ">=", "==", "!="});
    if (finding_.rule == "left-framework") spellings.insert(spellings.end(), {"float", "detach"});
    const bool is_spelt =
        std::ranges::any_of(spellings, [&](std::string_view word) { return statement->has(word); });
    return is_spelt ? finding_.frame : FrameId::none;
  }

  bool is_decorated_to_pause(FrameId frame) {
    const Statement* statement = statement_at(frame);
    const Outline& outline = outline_of(trace_.location(frame).file);
    if (statement == nullptr) return false;
    for (statement = &function_around(outline, *statement); statement != outline.data();) {
      if ((--statement)->words.front() != "@") return false;
      if (always_pauses(*statement)) return true;
    }
    return false;
  }

  FrameId frame_that_pauses() {
    for (const FrameId frame : stack_of(finding_.frame)) {
      if (is_decorated_to_pause(frame)) return frame;
    }
    const auto last = std::find_if(trace_.pauses.rbegin(), trace_.pauses.rend(),
                                   [&](const trace::Pause& pause) { return pause.moment <= finding_.node; });
    if (last == trace_.pauses.rend()) return FrameId::none;
    const Statement* statement = statement_at(last->frame);
    const bool is_blamed = std::ranges::any_of(finding_.related, [&](const analysis::Label& label) {
      return label.location == trace_.location(last->frame);
    });
    return is_blamed && statement != nullptr && always_pauses(*statement) ? last->frame : FrameId::none;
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
    const Statement *cut = statement_at(cut_frame), *query = statement_at(query_frame);
    if (cut == nullptr || query == nullptr) return false;
    const Outline& outline = outline_of(trace_.location(cut_frame).file);
    const Statement* top = cut;
    for (const Statement* header = parent_of(outline, *cut); header != nullptr;
         header = parent_of(outline, *header)) {
      const bool holds_query = header->encloses(query->first_line);
      if (!holds_query || header->is_loop() || header->is_function()) top = header;
      if (holds_query && top == header) break;
    }
    // A cut after the query spoils the next step.
    const int end = cut->first_line > query->first_line ? top->block_end : query->last_line;
    return is_straight(outline, top->first_line, end, *cut, query);
  }

  bool is_straight_function(FrameId frame, bool leads_to_cut) {
    const Statement* statement = statement_at(frame);
    if (statement == nullptr) return false;
    const Outline& outline = outline_of(trace_.location(frame).file);
    const Statement* top = &function_around(outline, *statement);
    if (leads_to_cut) return is_straight(outline, top->first_line, top->block_end, *statement, nullptr);
    return is_straight(outline, top->first_line, statement->last_line, *top, statement);
  }

  bool is_straight(const Outline& outline, int first_line, int last_line, const Statement& cut,
                   const Statement* query) {
    for (const Statement& statement : outline) {
      if (statement.first_line < first_line || statement.first_line > last_line) continue;
      for (std::string& callee : statement.callees()) callees_.insert(std::move(callee));
      const bool leads_to_cut = statement.encloses(cut.first_line);
      if (!leads_to_cut && !can_reroute(statement, cut.first_line)) continue;
      for (const Statement* header = &statement; header != nullptr && header->first_line >= first_line;
           header = parent_of(outline, *header)) {
        const bool holds_whole_step = header->is_branch() && query != nullptr &&
                                      header->encloses(query->first_line) && header->encloses(cut.first_line);
        if (!holds_whole_step && may_choose_anew(outline, *header)) return false;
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
      const Outline& outline = outline_of(entry.first);
      for (const Statement& statement : outline) {
        if (statement.words.size() < 2) continue;
        const Statement& function = function_around(outline, statement);
        const bool picks = statement.has("return") && function.is_function() && function.words.size() > 1 &&
                           names.contains(function.words[1]);
        const bool rebinds = statement.words[1] == "=" && callees_.contains(statement.words[0]) &&
                             is_under(outline, statement, &Statement::is_loop);
        const auto chooses = [&](const Statement& header) { return may_choose_anew(outline, header); };
        if ((picks || rebinds) && is_under(outline, statement, chooses)) return true;
      }
    }
    return false;
  }

  // A call that no whole step has made yet asks for gradients too, or calls what led to the query: a GAN's
  // other half, or the loop that follows a warm-up.
  bool has_another_phase(const std::vector<FrameId>& query) {
    const Statement* asking = statement_at(query.back());
    if (asking == nullptr) return true;
    std::set<std::string, std::less<>> functions;
    for (const FrameId frame : query) functions.insert(trace_.text(trace_.frames()[frame].function));
    const std::vector<std::string> outer_calls = asking->callees(true);
    const auto trains = [&](const std::string& callee) {
      return asks_for_gradients(callee) || functions.contains(last_part(callee)) ||
             (!outer_calls.empty() && callee == outer_calls.back());
    };
    for (const auto& [file, lines] : asking_lines_) {
      const Outline& outline = outline_of(file);
      for (const Statement& statement : outline) {
        const auto run = lines.lower_bound(statement.first_line);
        if ((run != lines.end() && statement.spans(*run)) ||
            !std::ranges::any_of(statement.callees(), trains))
          continue;
        if (file != trace_.location(query.back()).file || !is_alternative(outline, statement, *asking))
          return true;
      }
    }
    return false;
  }

  // `if amp: scaler.scale(loss).backward()` beside `else: loss.backward()`, each first in its branch.
  static bool is_alternative(const Outline& outline, const Statement& one, const Statement& other) {
    const Statement *branch = parent_of(outline, one), *other_branch = parent_of(outline, other);
    if (branch != &one - 1 || other_branch != &other - 1 || branch == nullptr || other_branch == nullptr ||
        !branch->is_branch() || !other_branch->is_branch() || branch->parent != other_branch->parent)
      return false;
    const bool is_shorter = one.words.size() < other.words.size();
    const Statement &plain = is_shorter ? one : other, &wrapped = is_shorter ? other : one;
    return plain.words.size() > 2 && plain.words[2] == "backward" && wrapped.has(plain.words.front());
  }

  const trace::Trace& trace_;
  const analysis::Finding& finding_;
  const SourceReader& read_;
  std::map<Symbol, std::set<int>>
      asking_lines_;  // of each file that ran: what led to the queries of whole steps
  std::map<Symbol, Outline> outlines_;
  std::set<std::string> callees_;  // of the statements found straight
};

}  // namespace

bool is_lasting_cut(const trace::Trace& trace, const analysis::Finding& finding, std::int64_t last_whole_step,
                    const SourceReader& read) {
  return finding.node != trace::NodeId::none && finding.frame != FrameId::none &&
         finding.query != trace::QueryId::none && CutInText(trace, finding, last_whole_step, read).lasts();
}

}  // namespace whygrad::cli
