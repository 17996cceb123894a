#include "engine/analysis/cures/spellings.hpp"

#include <algorithm>
#include <cctype>
#include <map>

namespace whygrad::analysis::cures {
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

const Expr* first_operand(Place place) {
  if (as<syntax::Call>(place.expression) == nullptr) return nullptr;
  if (place.qualified_name().empty() && edits::receiver(place.expression) != nullptr)
    return edits::receiver(place.expression);
  const Expr* named =
      passed_as(place.expression, "x input variable variables data value initial_value tensors");
  return named != nullptr ? named : edits::argument(place.expression, 0);
}

const Expr* later_argument(Place place, std::size_t position, std::string_view keyword) {
  const bool is_method = first_operand(place) == edits::receiver(place.expression);
  return edits::argument(place.expression, is_method ? position : position + 1, keyword);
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

}  // namespace whygrad::analysis::cures
