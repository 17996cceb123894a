#include "engine/analysis/frozen_values.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include <fmt/core.h>

#include "engine/analysis/code_text.hpp"
#include "engine/trace/updates.hpp"

namespace whygrad::analysis {
namespace {

constexpr const char* why_values_freeze =
    "a compiled function runs its Python code only while it is traced, and keeps the values that it saw then";

constexpr int longest_branch = 1000;  // in lines

using Tokens = std::vector<std::string>;

// Python's and TensorFlow's ways to show a value.
bool only_shows(const Tokens& line) {
  constexpr std::string_view printers[] = {"print", "logging", "logger", "summary"};
  const auto call = std::ranges::find(line, "(");
  return std::find(line.begin(), call, "=") == call &&
         std::any_of(line.begin(), call, [&](const std::string& word) { return contains(printers, word); });
}

// `if epoch % 10 == 0: tf.print(loss)`. A recorder keeps too few lines to tell, and states no such read.
bool guards_only_printing(const Trace& trace, const Location& head) {
  const auto tokens = [&](int line) { return code_tokens(trace, {head.file, {.line = line}}); };
  const auto depth = [&](int line) { return trace.source_line(head.file, line).find_first_not_of(" \t"); };
  const Tokens first = tokens(head.span.line);
  const auto colon = std::find(first.rbegin(), first.rend(), ":").base();
  if (trace.run.recorded || colon == first.begin() || first.front() != "if") return false;
  if (colon != first.end()) return only_shows({colon, first.end()});
  std::ptrdiff_t open_brackets = 0;
  for (int line = head.span.line + 1; line - head.span.line < longest_branch; ++line) {
    const Tokens code = tokens(line);
    if (code.empty()) continue;
    if (open_brackets == 0 && code.front() != "else") {
      if (depth(line) <= depth(head.span.line) && code.front() != "elif") break;
      if (!only_shows(code)) return false;
    }
    open_brackets += std::ranges::count(code, "(") - std::ranges::count(code, ")");
  }
  return true;
}

// The name stands in the head of an `if` or a loop, or between the `if` and the `else` of an expression.
bool stands_in_a_condition(const Tokens& line, const std::string& name) {
  bool in_condition = false;
  for (const std::string& token : line) {
    if (in_condition && token == name) return true;
    if (token == "if" || token == "elif" || token == "while" || token == "for") in_condition = true;
    if (token == "else") in_condition = false;
  }
  return false;
}

// `beta` of `self.beta`, and `config` of `config["rate"]`.
std::string last_identifier(std::string_view name) {
  name = name.substr(0, name.find('['));
  return std::string(name.substr(name.rfind('.') + 1));
}

// The names that a statement assigns, or the function whose result it gives.
Tokens names_handed_to(const Tokens& line, const std::string& function) {
  if (!line.empty() && line.front() == "return") return {function};
  const auto end = std::ranges::find_if(line, [](const std::string& it) { return it == "=" || it == "("; });
  if (end == line.end() || *end != "=" || (std::next(end) != line.end() && *std::next(end) == "=")) return {};
  Tokens names;
  for (auto at = line.begin(); at != end; ++at) {
    if (is_name(*at) && *std::next(at) != "." && *at != "if") names.push_back(*at);
  }
  return names;
}

bool in_one_function(const Frame& a, const Frame& b) {
  return a.location.file == b.location.file && a.function == b.function;
}

bool covers_line(const Location& place, const Location& other) {
  return place.file == other.file && place.span.line <= other.span.line &&
         other.span.line <= std::max(place.span.line, place.span.end_line);
}

// The frame itself, then its callers.
std::vector<Frame> stack_of(const Trace& trace, FrameId frame) {
  std::vector<Frame> stack;
  for (; frame != FrameId::none; frame = trace.frames()[frame].caller) stack.push_back(trace.frames()[frame]);
  return stack;
}

// A line that a recorder did not keep is blank, and ends no block.
bool lies_in_a_branch(const Trace& trace, const Location& head, const Location& place) {
  if (place.span.line < head.span.line || place.span.line - head.span.line > longest_branch) return false;
  const auto text = [&](int line) { return trace.source_line(head.file, line); };
  const std::size_t depth = text(head.span.line).find_first_not_of(" \t");
  for (int line = place.span.line; line > head.span.line; --line) {
    const std::size_t start = text(line).find_first_not_of(" \t");
    if (start == std::string_view::npos || start > depth) continue;
    const std::string_view code = text(line).substr(start);
    if (!code.starts_with("else") && !code.starts_with("elif") && !code.starts_with('#')) return false;
  }
  return true;
}

std::optional<double> traced_number(const FrozenValue& value) {
  double number = 0;
  const char* end = value.traced.data() + value.traced.size();
  return std::from_chars(value.traced.data(), end, number).ptr == end && !value.traced.empty()
             ? std::optional(number)
             : std::nullopt;
}

void point_at_read(const Trace& trace, const FrozenValue& value, Wording& wording) {
  wording.related.push_back(
      {trace.location(value.frame), fmt::format("`{}` is read only while this is traced", value.name)});
  wording.frozen.push_back(value.name);
}

}  // namespace

FrozenValues::FrozenValues(const TraceIndex& index) : index_(index), trace_(index.trace) {
  for (const FrozenValue& value : trace_.run.frozen_values) {
    if (value.frame == FrameId::none) continue;
    const Frame& frame = trace_.frames()[value.frame];
    const Tokens line = code_tokens(trace_, {frame.location.file, {.line = frame.location.span.line}});
    if (only_shows(line) || guards_only_printing(trace_, frame.location)) continue;
    const std::string name = last_identifier(value.name);
    Read read{&value, frame, stands_in_a_condition(line, name),
              names_handed_to(line, trace_.text(frame.function))};
    read.carriers.insert(read.carriers.begin(), name);
    reads_.push_back(std::move(read));
  }
}

// The code at `frame` reads the value itself, uses a name that was given it, or is called with it.
bool FrozenValues::feeds(const Read& read, FrameId frame) const {
  return std::ranges::any_of(stack_of(trace_, frame), [&](const Frame& level) {
    const Tokens code = code_tokens(trace_, level.location);
    if (covers_line(level.location, read.frame.location)) return contains(code, read.carriers.front());
    return std::any_of(read.carriers.begin() + 1, read.carriers.end(),
                       [&](const std::string& name) { return contains(code, name); });
  });
}

const FrozenValue* FrozenValues::feeding(FrameId frame) const {
  const auto found = std::ranges::find_if(reads_, [&](const Read& read) { return feeds(read, frame); });
  return found == reads_.end() ? nullptr : found->value;
}

const FrozenValue* FrozenValues::behind(const Node& op, ValueId operand) const {
  if (reads_.empty()) return nullptr;
  // A product is 0 for its zero factors alone. Anything else may owe its value to any single number.
  constexpr int most_looked_at = 64;
  int looked_at = 0;
  const auto is_zero = [&](const Edge& edge) { return trace_.values[edge.from].stats.all_zero(); };
  const auto matters = [&](const Node& node, const Edge& edge, ValueId output) {
    if (is_variable(trace_, output) || ++looked_at > most_looked_at) return false;
    const bool has_zero_factor =
        index_.op(node).has(Property::multilinear) && std::ranges::any_of(node.inputs, is_zero);
    return is_zero(edge) || (!has_zero_factor && trace_.values[edge.from].stats.size == 1);
  };
  const std::vector<ValueId> origins = ancestors(trace_, {operand}, matters);
  for (const ValueId origin : origins) {
    const Node& made = trace_.producer(origin);
    if (made.role != Role::constant || trace_.values[origin].stats.size != 1) continue;
    // A tensor that was made outside the function is named where an op takes it.
    std::set<FrameId> places{made.frame, op.frame};
    for (const ValueId other : origins) {
      const Node& user = trace_.producer(other);
      if (std::ranges::find(user.inputs, origin, &Edge::from) != user.inputs.end()) places.insert(user.frame);
    }
    for (const FrameId place : places) {
      if (const FrozenValue* value = feeding(place)) return value;
    }
    // `if warm: weight = 0.0` chooses a number that has no op of its own.
    for (const Read& read : reads_) {
      if (read.decides && made.frame != FrameId::none &&
          !has_literal_zero(trace_, trace_.location(made.frame)) &&
          in_one_function(read.frame, trace_.frames()[made.frame]) &&
          read.frame.location.span.line < trace_.location(made.frame).span.line)
        return read.value;
    }
  }
  return nullptr;
}

const FrozenValue* FrozenValues::setting_rate(const Update& update, double rate) const {
  const auto is_read_by_the_optimizer = [&](const Read& read) {
    const Location line{read.frame.location.file, {.line = read.frame.location.span.line}};
    const auto is_in_step = [&](const Frame& level) {
      return level.function != Symbol::empty && same_line(level.location, trace_.location(update.frame));
    };
    return covers_line(trace_.location(update.created), line) ||
           contains(code_tokens(trace_, line), "learning_rate") ||
           std::ranges::any_of(stack_of(trace_, read.frame.caller), is_in_step);
  };
  const auto is_the_rate = [&](const Read& read) {
    return !read.decides && traced_number(*read.value) == rate;
  };
  auto found = std::ranges::find_if(reads_, is_read_by_the_optimizer);
  if (found == reads_.end()) found = std::ranges::find_if(reads_, is_the_rate);
  return found == reads_.end() ? nullptr : found->value;
}

std::vector<const FrozenValue*> FrozenValues::leading_to(FrameId frame) const {
  std::vector<const FrozenValue*> found;
  for (const Read& read : reads_) {
    const auto is_chosen = [&](const Frame& level) {
      return in_one_function(level, read.frame) &&
             lies_in_a_branch(trace_, read.frame.location, level.location);
    };
    if (read.decides && std::ranges::any_of(stack_of(trace_, frame), is_chosen)) found.push_back(read.value);
  }
  return found;
}

std::vector<const FrozenValue*> FrozenValues::deciding_before(const Query& query) const {
  std::vector<const FrozenValue*> found;
  const std::vector<const FrozenValue*> later = deciding_after(query);
  std::set<std::pair<Symbol, Symbol>> functions;  // that the pass went through, each with its file
  const auto add_stack = [&](FrameId frame) {
    for (const Frame& level : stack_of(trace_, frame)) {
      if (level.function != Symbol::empty) functions.emplace(level.location.file, level.function);
    }
  };
  for (const Read& read : reads_) {
    if (!read.decides || contains(later, read.value)) continue;
    if (functions.empty()) {
      add_stack(query.frame);
      for (const BackwardStep& step : query.steps) add_stack(trace_.nodes[step.node].frame);
    }
    // Under `fit` the query's line calls all of them, also one that hands its input on untouched.
    const auto is_in_pass = [&](const Frame& level) {
      return functions.contains({level.location.file, level.function}) ||
             same_line(level.location, trace_.location(query.frame));
    };
    if (std::ranges::any_of(stack_of(trace_, read.value->frame), is_in_pass)) found.push_back(read.value);
  }
  return found;
}

std::vector<const FrozenValue*> FrozenValues::deciding_after(const Query& query) const {
  std::vector<const FrozenValue*> found;
  for (const Read& read : reads_) {
    const auto comes_earlier = [&](const Frame& level) {
      return in_one_function(level, read.frame) && level.location.span.line < read.frame.location.span.line;
    };
    if (read.decides && std::ranges::any_of(stack_of(trace_, query.frame), comes_earlier))
      found.push_back(read.value);
  }
  return found;
}

std::vector<const FrozenValue*> FrozenValues::in_use() const {
  std::vector<const FrozenValue*> values;
  values.reserve(reads_.size());
  for (const Read& read : reads_) values.push_back(read.value);
  return values;
}

std::string describe_change(const FrozenValue& value) {
  const std::string name = last_identifier(value.function);
  const std::string function = name.empty() || name == "<lambda>" ? "the step" : "`" + name + "`";
  // A recorder rounds numbers and blanks strings.
  if (value.traced == value.current)
    return fmt::format("`{}` has changed since {} was traced", value.name, function);
  return fmt::format("`{}` was {} when {} was traced, and is now {}", value.name, value.traced, function,
                     value.current);
}

void blame_frozen_value(const Trace& trace, const FrozenValue& value, Wording& wording) {
  wording.cause += "; " + describe_change(value);
  wording.reason = why_values_freeze;
  wording.help = fmt::format(
      "hold `{}` in a `tf.Variable(..., trainable=False)` and change it with `assign`, or pass it to the "
      "compiled function as a tensor",
      value.name);
  wording.depends_on_values = false;
  point_at_read(trace, value, wording);
}

void blame_frozen_conditions(const Trace& trace, const std::vector<const FrozenValue*>& values,
                             std::string_view if_it, Wording& wording) {
  if (values.empty()) return;
  constexpr std::size_t most_named = 3;
  std::set<std::string_view> named;
  for (const FrozenValue* value : values) {
    if (named.size() == most_named) break;
    if (named.insert(value->name).second) wording.cause += "; " + describe_change(*value);
    point_at_read(trace, *value, wording);
  }
  wording.reason = why_values_freeze;
  wording.help = fmt::format(
      "if the other branch {}, pass `{}` to the compiled function as an argument, or compile it again after "
      "the change{}",
      if_it, values.front()->name, wording.help.empty() ? "" : ". Otherwise, " + wording.help);
  wording.depends_on_values = false;
}

}  // namespace whygrad::analysis
