// Formulas whose result is harmless while a step on the way to it overflows or rounds to 0.
#include <algorithm>
#include <optional>

#include "engine/analysis/rules/non_finite/cures/kinds.hpp"

namespace whygrad::analysis::cures {
namespace {

using syntax::BinaryOp;

// A function of `input`, perhaps along an axis, or of its negative.
struct Application {
  Place input;
  std::string_view axis;
  bool is_negated = false;
  bool keeps_axes = false;
};

// A pattern for the negative of the one operand, which takes off the sign of `-z` or `-k * z`.
std::string negative_of(std::vector<Place>& operands) {
  const Place input = operands.front();
  if (const Place plain = negated_in(input)) {
    operands = {plain};
    return "$0";
  }
  for (const BinaryOp op : {BinaryOp::multiply, BinaryOp::divide}) {
    const auto* product = as_operator(input, op);
    if (const Place plain = product != nullptr ? negated_in(input.at(product->left)) : Place()) {
      operands = {plain, input.at(product->right)};
      return fmt::format("$0 {} $1", syntax::spelling(op));
    }
  }
  return "-$0";
}

class StableForms {
 public:
  StableForms(const edits::Source& source, const FormulaCode& code, bool is_vector)
      : code_(code), formula_(source), is_vector_(is_vector) {}

  // Gives the name of the op that replaces it, if it has a stable form.
  std::string_view replace(Place root) {
    if (const Place input = applied_to(root, "log")) return replace_logarithm(root, input);
    if (const Place power = exponent_of(applied_to(root, "log1p")))
      return apply(root, code_.softplus, {power});
    if (const auto softmax = written_softmax(root)) return apply(root, code_.softmax, *softmax);
    if (const auto sigmoid = written_sigmoid(root)) return apply(root, code_.sigmoid, *sigmoid);
    if (const auto unit = unit_vectors(root)) return apply(root, code_.normalize, *unit);
    return {};
  }

  Rewrite& finish() { return formula_.finish(); }

 private:
  std::string_view replace_logarithm(Place root, Place input) {
    if (const auto softmax = softmax_of(input)) return apply(root, code_.log_softmax, *softmax);
    if (const auto sigmoid = sigmoid_of(input)) return apply(root, code_.log_sigmoid, *sigmoid);
    if (const Place power = exponent_of(added_to_one(input))) return apply(root, code_.softplus, {power});
    if (const auto sum = sum_of_exponentials(input)) return apply(root, code_.logsumexp, *sum);
    // `log(probabilities[rows, labels])`
    const auto* subscript = as<syntax::Subscript>(input.expression);
    const Place whole =
        subscript != nullptr ? input.at(subscript->object) : applied_to(input, "gather gather_nd");
    const std::optional<Application> softmax = softmax_of(whole);
    if (!softmax) return {};
    formula_.rewrite().replace(root.expression, "$0", {input.expression});
    return apply(whole, code_.log_softmax, *softmax);
  }

  std::string_view apply(Place root, std::string_view function, Application application) {
    std::vector<Place> operands{application.input};
    std::string arguments = application.is_negated ? negative_of(operands) : "$0";
    if (!application.axis.empty()) arguments += fmt::format(", {}={}", code_.axis, application.axis);
    if (application.keeps_axes) arguments += fmt::format(", {}=True", code_.keep_axes);
    formula_.replace(root, fmt::format("{}({})", function, arguments), std::move(operands));
    return function.substr(function.rfind('.') + 1);
  }

  Place exponent_of(Place place) { return applied_to(formula_.open(place), "exp"); }

  Place added_to_one(Place place) {
    place = formula_.open(place);
    const auto* sum = as_operator(place, BinaryOp::add);
    if (sum == nullptr) return {};
    const Place left = place.at(sum->left);
    const Place right = place.at(sum->right);
    return number_in(left) == 1 ? right : number_in(right) == 1 ? left : Place();
  }

  std::optional<Application> sum_of_exponentials(Place place) {
    place = formula_.open(place);
    const Place power = exponent_of(applied_to(place, "sum reduce_sum"));
    const Place axis = op_axis(place);
    if (!power || (axis ? !may_repeat(axis) : !is_vector_)) return std::nullopt;
    return Application{.input = power,
                       .axis = axis ? axis.text() : "-1",
                       .keeps_axes = is_true(op_argument(place, 2, "keepdim keepdims"))};
  }

  std::optional<Application> written_softmax(Place place) {
    const auto* quotient = as_operator(place, BinaryOp::divide);
    if (quotient == nullptr) return std::nullopt;
    const Place power = exponent_of(place.at(quotient->left));
    const std::optional<Application> sum = sum_of_exponentials(place.at(quotient->right));
    if (!sum || !same_text(power, sum->input) || !(sum->keeps_axes || is_vector_ || sum->axis == "0"))
      return std::nullopt;
    return Application{power, sum->axis};
  }

  std::optional<Application> softmax_of(Place place) {
    place = formula_.open(place);
    const Place input = applied_to(place, "softmax");
    const Place axis = op_axis(place);
    if (!input || (axis && !may_repeat(axis))) return written_softmax(place);
    return Application{input, axis ? axis.text() : ""};
  }

  // `1 / (1 + exp(-z))` or `exp(z) / (1 + exp(z))`
  std::optional<Application> written_sigmoid(Place place) {
    const auto* quotient = as_operator(place, BinaryOp::divide);
    const Place power = quotient != nullptr ? exponent_of(added_to_one(place.at(quotient->right))) : Place();
    if (!power) return std::nullopt;
    const Place numerator = place.at(quotient->left);
    if (number_in(numerator) == 1) return Application{.input = power, .is_negated = true};
    return same_text(exponent_of(numerator), power) ? std::optional(Application{power}) : std::nullopt;
  }

  // `1 - sigmoid(z)` is the sigmoid of `-z`.
  std::optional<Application> sigmoid_of(Place place) {
    place = formula_.open(place);
    if (const Place input = applied_to(place, "sigmoid")) return Application{input};
    const auto* difference = as_operator(place, BinaryOp::subtract);
    if (difference == nullptr || number_in(place.at(difference->left)) != 1) return written_sigmoid(place);
    std::optional<Application> sigmoid = sigmoid_of(place.at(difference->right));
    if (sigmoid) sigmoid->is_negated = !sigmoid->is_negated;
    return sigmoid;
  }

  // `x / norm(x, axis=1, keepdims=True)`
  std::optional<Application> unit_vectors(Place place) {
    const auto* quotient = as_operator(place, BinaryOp::divide);
    if (quotient == nullptr || code_.normalize.empty()) return std::nullopt;
    const Place vectors = place.at(quotient->left);
    const Place length = formula_.open(place.at(quotient->right));
    const std::optional<Length> norm = euclidean_length(length);
    if (!norm || !same_text(vectors, norm->input) || !may_repeat(norm->axis) || !is_true(norm->keep_axes) ||
        (length.statement() != place.statement() &&
         !stays_the_same(vectors, length.statement(), place.statement())))
      return std::nullopt;
    return Application{vectors, norm->axis.text()};
  }

  const FormulaCode& code_;
  FormulaRewrite formula_;
  bool is_vector_;  // so that a sum of all its elements is one along its last axis
};

// The ops that a formula around this one may end in, the nearest first.
std::vector<NodeId> formula_ends(const SingularOp& op) {
  using enum Operation;
  constexpr std::size_t most_ops = 12;
  std::vector<NodeId> nodes{op.id};
  for (std::size_t next = 0; op.op().is(exp) && next < std::min(nodes.size(), most_ops); ++next) {
    for (const Use& use : op.index.uses(op.trace().nodes[nodes[next]].outputs[0])) {
      const OpInfo& user = op.index.op(use.node);
      if ((user.is(add, subtract, sum, divide, reciprocal, log, log1p) || user.has(Property::moves)) &&
          !op.trace().nodes[use.node].outputs.empty() && !contains(nodes, use.node))
        nodes.push_back(use.node);
    }
  }
  // A written-out sigmoid that goes to a logarithm is mended there in a later step, if it has to be.
  std::erase_if(nodes, [&](NodeId id) { return !op.index.op(id).is(divide, reciprocal, log, log1p); });
  std::ranges::sort(nodes);
  return nodes;
}

}  // namespace

std::optional<Length> euclidean_length(Place call) {
  const Place input = applied_to(call, "norm vector_norm");
  if (!input) return std::nullopt;
  const Length length{input, op_argument(call, 2, "axis dim"), op_argument(call, 3, "keepdim keepdims")};
  const Place order = op_argument(call, 1, "ord p");
  const auto* named = as<syntax::StringLiteral>(order.expression);
  // Over two axes, an order of 2 is the largest singular value.
  const bool is_of_vectors =
      length.axis ? number_in(length.axis).has_value() : !call.qualified_name().ends_with("linalg.norm");
  const bool is_euclidean = !order || (named != nullptr && is_one_of(named->value, "euclidean fro")) ||
                            (number_in(order) == 2 && is_of_vectors);
  return is_euclidean ? std::optional(length) : std::nullopt;
}

std::vector<Fix> stable_form_fixes(const SingularOp& op) {
  const bool is_vector =
      op.op().is(Operation::exp) && op.trace().values[op.node().outputs[0]].shape.size() == 1;
  for (const NodeId end : formula_ends(op)) {
    const Place root = place_of(op.site.code(end));
    if (!root) continue;
    const FormulaCode& code = formula_code_at(op.site, root);
    const std::string_view name = StableForms(*root.source, code, is_vector).replace(root);
    if (name.empty()) continue;
    // The other logarithm of a cross-entropy fails in the same way, at the other end.
    StableForms forms(*root.source, code, is_vector);
    for (const Expr* part : edits::expressions_in(root.statement())) {
      const bool is_sibling = calls(root, "log") && calls(root.at(part), "log") &&
                              !lies_within(root.expression, part) && !lies_within(part, root.expression) &&
                              StableForms(*root.source, code, is_vector).replace(root.at(part)) == name;
      if (part == root.expression || is_sibling) forms.replace(root.at(part));
    }
    const std::string_view change =
        code.normalize.ends_with(name)
            ? "a vector of zeros stays as it is, and no longer becomes NaN"
            : "the result is finite where the formula overflowed or rounded to 0, and "
              "otherwise the same";
    return {changing_values(fmt::format("use `{}`", name), std::string(change), forms.finish())};
  }
  return {};
}

}  // namespace whygrad::analysis::cures
