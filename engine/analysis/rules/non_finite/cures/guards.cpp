// Small constants and clamps, for an operand that reaches the edge of an op's domain, or passes it by
// rounding.
#include <algorithm>
#include <cmath>

#include "engine/analysis/rules/non_finite/cures/kinds.hpp"
#include "engine/analysis/wording.hpp"

namespace whygrad::analysis::cures {
namespace {

struct Epsilons {
  std::string_view dtype;
  std::string_view root;
  std::string_view logarithm;
  std::string_view divisor;
  std::string_view margin;  // to 1, from which it must differ in this dtype
  double rounding;          // the share of a difference's terms that cancellation may leave
  double diverged;          // no sound run has such values
};

constexpr Epsilons epsilons_by_dtype[] = {{"float16", "1e-4", "1e-4", "1e-4", "1e-3", 1e-2, 1e4},
                                          {"bfloat16", "1e-12", "1e-7", "1e-8", "1e-2", 5e-2, 1e10},
                                          {"", "1e-12", "1e-7", "1e-8", "1e-6", 1e-5, 1e10}};

constexpr double largest_epsilon = 1e-5;

double value_of(std::string_view literal) {
  return std::pow(10.0, std::stoi(std::string(literal.substr(literal.find('e') + 1))));
}

class Guards {
 public:
  explicit Guards(const SingularOp& op)
      : op_(op),
        trace_(op.trace()),
        value_(singular_input(op.index, op.node())),
        input_(value_ != ValueId::none ? trace_.values[value_].stats : Stats{}),
        operand_(op.operand()),
        epsilons_(*std::ranges::find_if(epsilons_by_dtype, [&](const Epsilons& row) {
          return row.dtype.empty() || row.dtype == trace_.text(trace_.values[op.node().outputs[0]].dtype);
        })) {}

  std::vector<Fix> fixes() const {
    using enum Operation;
    if (input_.non_finite() || largest_magnitude(input_) > epsilons_.diverged) return {};
    if (op_.op().is(divide, reciprocal)) return divisor();
    // Where only the result was kept, a NaN in it may be of any negative number.
    if (value_ == ValueId::none ||
        (!input_.measured() && trace_.values[op_.node().outputs[0]].stats.nans > 0))
      return {};
    if (op_.op().is(root, norm, deviation) && !operand_) return length();
    if (!operand_) return {};
    if (op_.op().is(root, power)) return radicand();
    if (op_.op().is(log, xlogy)) return logarithm();
    if (op_.op().is(log1p)) return within(-1, std::nullopt);
    if (op_.op().is(logit)) return within(0, 1);
    return op_.op().is(arc) ? within(-1, 1) : std::vector<Fix>();
  }

 private:
  std::string name() const { return quoted_op(trace_, op_.node()); }

  // The op that computes a value, behind what only moves it.
  ValueId computed(ValueId value) const {
    while (!is_variable(trace_, value) && op_.index.op(value).has(Property::moves, Property::repeats) &&
           !trace_.producer(value).inputs.empty())
      value = trace_.producer(value).inputs[0].from;
    return value;
  }

  // The size of the terms that may cancel in it, as in `a² - 2ab + b²` or `1 - cos²`. 0 if none can.
  double cancelling_terms(ValueId value) const {
    using enum Operation;
    const auto sums = [&](const Node& node, const Edge&, ValueId) {
      const OpInfo& op = op_.index.op(node);
      return op.is(add, subtract, sum, mean) || op.has(Property::moves, Property::repeats);
    };
    double largest = 0;
    bool cancels = false;
    for (const ValueId term : ancestors(trace_, {value}, sums)) {
      largest = std::max(largest, largest_magnitude(trace_.values[term].stats));
      cancels =
          cancels || op_.index.op(term).is(subtract) || (term != value && trace_.values[term].stats.min < 0);
    }
    return cancels ? largest : 0;
  }

  bool is_negative(ValueId value) const {
    return trace_.values[value].stats.min < -epsilons_.rounding * cancelling_terms(value);
  }

  // The literal of a guard that the operand has already, if it is too small: `x + 1e-12`, `clamp(x, min=0)`.
  Place weak_guard(Place operand, std::string_view epsilon, bool must_clamp) const {
    const Place guarded = resolved(operand);
    Place bound;
    if (calls(guarded, "clamp clamp_min clip clip_by_value maximum"))
      bound = op_argument(guarded, 1, "min clip_value_min x_min y x2");
    if (const auto* sum = as_operator(guarded, syntax::BinaryOp::add); sum != nullptr && !must_clamp)
      bound = guarded.at(sum->right);
    bound = resolved(bound);
    const std::optional<double> number = number_in(bound);
    return number && *number >= 0 && *number < value_of(epsilon) && bound.source == operand.source ? bound
                                                                                                   : Place();
  }

  // True if it is a clamp, and false if it is a sum.
  bool guard(Rewrite& rewrite, Place operand, std::string_view epsilon, bool must_clamp) const {
    if (const Place weak = weak_guard(operand, epsilon, must_clamp)) {
      rewrite.replace(weak.expression, epsilon);
      return as<syntax::Call>(resolved(operand).expression) != nullptr;
    }
    rewrite.replace(operand.expression, filled(must_clamp ? op_.library().at_least : "$0 + {}", epsilon),
                    {operand.expression});
    return must_clamp;
  }

  Fix guarded(std::string_view what, std::string_view epsilon, bool must_clamp,
              const Rewrite& rewrite) const {
    return changing_values(
        must_clamp ? fmt::format("clamp {} at `{}`", what, epsilon)
                   : fmt::format("add `{}` to {}", epsilon, what),
        fmt::format("{} is {} {}", what, must_clamp ? "never less than" : "greater by", epsilon), rewrite);
  }

  Fix guarded(std::string_view what, std::string_view epsilon, bool must_clamp) const {
    Rewrite rewrite(*operand_.source);
    const bool clamps = guard(rewrite, operand_, epsilon, must_clamp);
    return guarded(what, epsilon, clamps, rewrite);
  }

  std::vector<Fix> radicand() const {
    if (is_negative(value_) || (input_.measured() && input_.min > value_of(epsilons_.root))) return {};
    const bool divides =
        calls(op_.place(), "rsqrt") || trace_.values[op_.node().outputs[0]].stats.infinities > 0;
    // A step that was only watched has no statistics of the terms.
    const bool may_cancel = cancelling_terms(value_) > 0 ||
                            as_operator(resolved(operand_), syntax::BinaryOp::subtract) != nullptr;
    return {guarded(op_.op().is(Operation::power) ? "the base" : "the input of the root",
                    divides ? epsilons_.divisor : epsilons_.root, may_cancel)};
  }

  // A norm or a standard deviation, with the constant under its root.
  std::vector<Fix> length() const {
    const Place call = op_.place();
    if (!call || trace_.values[op_.node().outputs[0]].stats.non_finite()) return {};
    const FormulaCode& code = op_.library();
    Rewrite rewrite(*call.source);
    if (const std::optional<Length> norm = euclidean_length(call)) {
      std::string options;
      if (norm->axis) options += fmt::format(", {}={}", code.axis, norm->axis.text());
      if (norm->keep_axes) options += fmt::format(", {}={}", code.keep_axes, norm->keep_axes.text());
      const std::string squares =
          fmt::format("{} + {}", filled(code.sum_of_squares, options), epsilons_.root);
      rewrite.replace(call.expression, filled(code.root, squares), {norm->input.expression});
    } else if (calls(call, "std reduce_std")) {
      const Expr* callee = as<syntax::Call>(call.expression)->callee;
      rewrite.replace(call.expression, filled(code.root, fmt::format("$0 + {}", epsilons_.root)),
                      {call.expression});
      if (calls_method(call)) {
        rewrite.replace(callee, "$0.var", {edits::receiver(callee)});
      } else {
        rewrite.replace(callee, code.variance);
      }
    }
    return {guarded("the input of the root", epsilons_.root, false, rewrite)};
  }

  // Data that is no probability, or a rectifier, does not give 0 by rounding.
  bool is_zero_for_good() const {
    const ValueId value = computed(value_);
    const Node& maker = trace_.producer(value);
    if (op_.index.op(maker).has(Property::flat_somewhere) && !maker.inputs.empty())
      return is_negative(maker.inputs[0].from);
    const bool is_data =
        op_.index.first_differentiated_in(op_.id) == QueryId::none && !is_variable(trace_, value);
    return is_data && input_.max > 1 && !op_.index.op(maker).is(Operation::divide);
  }

  static bool is_epsilon(Place place) {
    const double number = number_in(resolved(place)).value_or(0);
    return number > 0 && number <= largest_epsilon;
  }

  // `1 - p` has a guard already, which rounds away: `eps + 1 - p`, or a clip of `p` at `1 - eps`.
  Fix guard_lost_beside_one() const {
    const auto* difference = as_operator(operand_, syntax::BinaryOp::subtract);
    if (difference == nullptr) return {};
    const Place whole = operand_.at(difference->left);
    if (const auto* sum = as_operator(whole, syntax::BinaryOp::add)) {
      const bool begins_with_one = number_in(whole.at(sum->left)) == 1;
      const Expr* one = begins_with_one ? sum->left : sum->right;
      const Expr* small = begins_with_one ? sum->right : sum->left;
      if (number_in(whole.at(one)) != 1 || !is_epsilon(whole.at(small))) return {};
      return changing_values(
          "add the small constant last", "the constant no longer rounds away beside 1",
          Rewrite(*whole.source)
              .replace(operand_.expression, "$0 - $1 + $2", {one, difference->right, small}));
    }
    const Place clip = resolved(operand_.at(difference->right));
    if (number_in(whole) != 1 || !calls(clip, "clamp clip clip_by_value")) return {};
    const Place upper = op_argument(clip, 2, "max clip_value_max x_max");
    const auto* bound = as_operator(upper, syntax::BinaryOp::subtract);
    if (bound == nullptr || number_in(upper.at(bound->left)) != 1 || !is_epsilon(upper.at(bound->right)))
      return {};
    return changing_values("clip at a bound that does not round to 1",
                           fmt::format("the value stays {} below 1", epsilons_.margin),
                           Rewrite(*clip.source).replace(bound->right, epsilons_.margin));
  }

  std::vector<Fix> logarithm() const {
    if (is_negative(value_) || is_zero_for_good() || input_.all_zero()) return {};
    if (Fix fix = guard_lost_beside_one(); !fix.edits.empty()) return {std::move(fix)};
    const std::string_view epsilon = epsilons_.logarithm;
    Rewrite rewrite(*operand_.source);
    const bool clamps = guard(rewrite, operand_, epsilon, input_.min < 0);
    // `log(p) + 1e-8` has its constant in the wrong place.
    const Place outer = op_.place().parent();
    const auto* sum = as_operator(outer, syntax::BinaryOp::add);
    if (sum != nullptr && std::abs(number_in(outer.at(sum->right)).value_or(1)) <= largest_epsilon)
      rewrite.replace(outer.expression, "$0", {sum->left});
    // The other logarithm of a cross-entropy fails in the same way, at the other end.
    for (const Expr* part : edits::expressions_in(op_.code.statement)) {
      const Place other = SingularOp::logarithm_of(operand_.at(part));
      if (are_complements(other, operand_) || are_complements(operand_, other))
        guard(rewrite, other, epsilon, false);
    }
    return {guarded("the input of the logarithm", epsilon, clamps, rewrite)};
  }

  static bool are_complements(Place one, Place other) {
    const auto* difference = as_operator(one, syntax::BinaryOp::subtract);
    return difference != nullptr && number_in(one.at(difference->left)) == 1 &&
           same_text(one.at(difference->right), other);
  }

  std::vector<Fix> within(int low, std::optional<int> high) const {
    const double slack = std::max(10 * epsilons_.rounding, 1.5 * rounding_error(trace_, 1.01));
    if (input_.min < low - slack || (high && input_.max > *high + slack)) return {};
    const std::string least =
        low == 0 ? std::string(epsilons_.margin) : fmt::format("{} + {}", low, epsilons_.margin);
    const std::string most = fmt::format("{} - {}", high.value_or(0), epsilons_.margin);
    const FormulaCode& code = op_.library();
    Rewrite rewrite(*operand_.source);
    const Place clip = resolved(operand_);
    const Place lower = op_argument(clip, 1, "min clip_value_min x_min");
    const Place upper = op_argument(clip, 2, "max clip_value_max x_max");
    if (high && clip.source == operand_.source && calls(clip, "clamp clip clip_by_value") &&
        number_in(lower) == low && number_in(upper) == *high) {
      rewrite.replace(lower.expression, least).replace(upper.expression, most);
    } else {
      rewrite.replace(operand_.expression,
                      high ? filled(code.between, least, most) : filled(code.at_least, least),
                      {operand_.expression});
    }
    return {changing_values(fmt::format("keep the input of {} inside its domain", name()),
                            fmt::format("it stays {} away from the edge", epsilons_.margin), rewrite)};
  }

  // A step that was rebuilt lacks the ops without a gradient, which the first step at this place has.
  ValueId first_divisor() const {
    const auto first = std::ranges::find_if(trace_.nodes, [&](const Node& node) {
      return node.frame == op_.node().frame && node.op == op_.node().op &&
             node.inputs.size() == op_.node().inputs.size();
    });
    return singular_input(op_.index, *first);
  }

  // A sum of a mask.
  bool is_count(ValueId value) const {
    value = computed(value);
    const Node& sum = trace_.producer(value);
    if (trace_.values[value].domain != Domain::floating) return true;
    if (!op_.index.op(sum).is(Operation::sum) || sum.inputs.empty()) return false;
    const Value& mask = trace_.values[computed(sum.inputs[0].from)];
    const Stats& stats = mask.stats;
    const auto ones = static_cast<double>(stats.size - stats.zeros);
    return mask.domain != Domain::floating ||
           (ones > 0 && stats.max == 1 && std::abs(stats.norm * stats.norm - ones) < 1e-3 * ones);
  }

  std::vector<Fix> count(std::string_view pattern) const {
    return {changing_values(
        "keep the count at 1 or more", "an average over nothing is 0",
        Rewrite(*operand_.source).replace(operand_.expression, pattern, {operand_.expression}))};
  }

  std::vector<Fix> divisor() const {
    // Any number but 0 over a tiny constant is huge, which is no better than infinite.
    if (!operand_ || trace_.values[op_.node().outputs[0]].stats.infinities > 0 || input_.min < 0) return {};
    const Place written = resolved(operand_);
    const auto* subscript = as<syntax::Subscript>(written.expression);
    const bool is_size = edits::last_name(written.expression) == "len" || calls(written, "numel nelement") ||
                         (calls(written, "size") && calls_method(written)) ||
                         (subscript != nullptr && edits::last_name(subscript->object) == "shape" &&
                          as<syntax::Call>(subscript->object) == nullptr);
    if (is_size) return count("max($0, 1)");
    if (value_ == ValueId::none || trace_.values[value_].home != Home::framework ||
        is_variable(trace_, value_))
      return {};
    if (is_count(value_) || is_count(first_divisor())) {
      const bool is_whole = trace_.values[value_].domain != Domain::floating;
      const bool has_methods = op_.library().at_least.starts_with("$0.");
      return count(filled(op_.library().at_least, is_whole || has_methods ? "1" : "1.0"));
    }
    // A root is infinitely steep at 0 as well, so the constant belongs under it.
    const auto is_factor = [&](const Node& node, const Edge& edge, ValueId) {
      const OpInfo& op = op_.index.op(node);
      return (op.is(Operation::multiply) || op.has(Property::moves)) &&
             trace_.values[edge.from].stats.zeros > 0;
    };
    for (const ValueId factor : ancestors(trace_, {value_}, is_factor)) {
      const SingularOp root = op_.at(trace_.values[factor].producer);
      if (root.op().is(Operation::root) && root.code.source != nullptr &&
          op_.index.first_differentiated_in(root.id) != QueryId::none)
        return Guards(root).fixes();
    }
    const NodeId maker = trace_.values[computed(value_)].producer;
    const bool is_a_size = op_.index.op(maker).low >= 0 || op_.index.op(maker).is(Operation::sum);
    if (!op_.is_measured && !is_a_size) return {};
    return {guarded("the divisor", epsilons_.divisor, false)};
  }

  const SingularOp& op_;
  const Trace& trace_;
  ValueId value_;  // in which the op is singular; none for a Python number
  Stats input_;    // of that value
  Place operand_;  // its code
  const Epsilons& epsilons_;
};

}  // namespace

std::vector<Fix> guard_fixes(const SingularOp& op) { return Guards(op).fixes(); }

}  // namespace whygrad::analysis::cures
