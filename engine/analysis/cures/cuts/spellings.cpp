#include "engine/analysis/cures/cuts/spellings.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "engine/analysis/dialects/cut_code.hpp"

namespace whygrad::analysis {
namespace {

std::string standard_dtype(std::string_view name) {
  static const std::map<std::string_view, std::string_view> synonyms{
      {"float", "float32"},       {"double", "float64"},       {"half", "float16"},   {"long", "int64"},
      {"int", "int32"},           {"short", "int16"},          {"byte", "uint8"},     {"LongTensor", "int64"},
      {"FloatTensor", "float32"}, {"DoubleTensor", "float64"}, {"IntTensor", "int32"}};
  if (const auto found = synonyms.find(name); found != synonyms.end()) return std::string(found->second);
  const bool is_known =
      is_one_of(name, "float16 bfloat16 float32 float64 int8 int16 int32 int64 uint8 uint16 bool");
  return std::string(is_known ? name : "");
}

}  // namespace

bool is_of_a_framework(Place place) {
  const std::string name = place.qualified_name();
  return is_one_of(name.substr(0, name.find('.')), "tensorflow torch keras");
}

const Expr* method_receiver(Place place, std::string_view names) {
  const bool is_method = as<syntax::Call>(place.expression) != nullptr &&
                         is_one_of(edits::last_name(place.expression), names) &&
                         place.qualified_name().empty();
  return is_method ? edits::receiver(place.expression) : nullptr;
}

const Expr* first_operand(Place place) {
  const auto* call = as<syntax::Call>(place.expression);
  if (call == nullptr) return nullptr;
  if (place.qualified_name().empty() && edits::receiver(place.expression) != nullptr)
    return edits::receiver(place.expression);
  for (const syntax::KeywordArgument& keyword : call->keywords) {
    if (is_one_of(keyword.name, "x input variable variables data value initial_value tensors"))
      return keyword.value;
  }
  return edits::argument(place.expression, 0);
}

const Expr* later_argument(Place place, std::size_t position, std::string_view keyword) {
  const bool is_method = first_operand(place) == edits::receiver(place.expression);
  return edits::argument(place.expression, is_method ? position : position + 1, keyword);
}

Place consumer(Place place) {
  const Place outer = place.parent();
  if (as<syntax::Attribute>(outer.expression) == nullptr) return outer;
  const auto* call = as<syntax::Call>(outer.parent().expression);
  return call != nullptr && call->callee == outer.expression ? outer.parent() : outer;
}

const Expr* stopped_operand(Place place) {
  if (const auto* attribute = as<syntax::Attribute>(place.expression))
    return attribute->name == "data" && place.qualified_name().empty() ? attribute->object : nullptr;
  const std::string name = place.qualified_name();
  const bool stops = name.ends_with(".stop_gradient") || name == "torch.detach" ||
                     (name.starts_with("torch.autograd.") && name.ends_with(".Variable"));
  return stops ? first_operand(place) : method_receiver(place, "detach detach_");
}

bool Cast::is_to_whole_numbers() const { return dtype == "bool" || dtype.find("int") != std::string::npos; }

std::string dtype_named(Place place) {
  const auto* text = as<syntax::StringLiteral>(place.expression);
  return standard_dtype(text != nullptr ? std::string_view(text->value) : edits::last_name(place.expression));
}

Cast cast_at(Place place) {
  if (as<syntax::Call>(place.expression) == nullptr) return {};
  const std::string_view name = edits::last_name(place.expression);
  const bool is_function = !place.qualified_name().empty();
  if (!is_function && edits::receiver(place.expression) == nullptr) return {};
  if (is_one_of(name, "cast astype type to type_as")) {
    const Expr* given = later_argument(place, 0, "dtype");
    const std::string dtype = dtype_named(place.at(given));
    const bool is_move = name == "to" && dtype.empty() && edits::last_name(given) != "dtype";
    return given == nullptr || is_move ? Cast{} : Cast{first_operand(place), dtype};
  }
  const std::string dtype = standard_dtype(name);
  return dtype.empty() || name.ends_with("Tensor") ? Cast{} : Cast{first_operand(place), dtype};
}

const Expr* assigned_name(Place value) {
  const auto* assign = as<syntax::Assign>(value.statement());
  const bool is_simple = assign != nullptr && assign->value == value.expression &&
                         assign->targets.size() == 1 && !edits::dotted_name(assign->targets.front()).empty();
  return is_simple ? assign->targets.front() : nullptr;
}

std::vector<Place> reads_of_result(Place value) {
  std::vector<Place> reads;
  if (assigned_name(value) == nullptr) return reads;
  for (const edits::Occurrence& read : edits::reads_of(*value.source, value.statement()))
    reads.push_back({read.source, read.expression});
  return reads;
}

bool names_a_fixed_part(std::string_view code) {
  std::string word;
  for (const char letter : std::string(code) + ' ') {
    if (std::isalpha(static_cast<unsigned char>(letter)) != 0) {
      word += letter;
    } else if (is_one_of(std::exchange(word, {}),
                         "target targets tgt teacher frozen ema baseline next old")) {
      return true;
    }
  }
  return false;
}

bool starves_only_fixed_parts(const Finding& finding) {
  return !finding.sources.empty() && std::ranges::all_of(finding.sources, names_a_fixed_part);
}

}  // namespace whygrad::analysis
