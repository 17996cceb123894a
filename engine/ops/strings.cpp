#include "engine/ops/strings.hpp"

#include <algorithm>
#include <charconv>
#include <string>

#include <fmt/core.h>

#include "engine/tensor/elementwise.hpp"
#include "engine/tensor/movement.hpp"

namespace whygrad::ops {
namespace {

constexpr std::string_view white_space = " \t\n\r\f\v";

std::span<const std::string> strings_of(std::string_view op, const Tensor& x) {
  if (x.dtype() != DType::string) {
    throw tensor::invalid_argument(
        fmt::format("`{}` needs strings, but got {}", op, tensor::dtype_name(x.dtype())));
  }
  return {x.array().data<std::string>(), static_cast<std::size_t>(x.size())};
}

Tensor map_strings(std::string_view op, const Tensor& x, std::string (*change)(std::string)) {
  std::vector<std::string> changed;
  for (const std::string& text : strings_of(op, x)) changed.push_back(change(text));
  return record_without_gradient(op, {x}, Array::from_strings(x.shape(), std::move(changed)));
}

std::string stripped(std::string text) {
  text.erase(text.find_last_not_of(white_space) + 1);
  text.erase(0, text.find_first_not_of(white_space));
  return text;
}

template <char from, char to>
std::string recased(std::string text) {
  for (char& letter : text) {
    if (letter >= from && letter < from + 26) letter = static_cast<char>(letter - from + to);
  }
  return text;
}

template <typename Number>
Number parse_number(const std::string& text) {
  const std::string digits = stripped(text);
  const char* end = digits.data() + digits.size();
  Number number{};
  const auto parsed = std::from_chars(digits.data() + (digits.starts_with('+') ? 1 : 0), end, number);
  if (parsed.ec == std::errc{} && parsed.ptr == end) return number;
  throw tensor::invalid_argument(fmt::format("`StringToNumber` cannot convert '{}'", text));
}

// The start of a replacement field with printf's meaning of `fill` and `width`.
std::string field_start(std::string_view fill, std::int64_t width) {
  if (fill.size() > 1 || fill.find_first_not_of(" +-0#") != std::string_view::npos) {
    throw tensor::invalid_argument(fmt::format("`AsString` cannot fill with '{}'", fill));
  }
  return fmt::format("{{:{}{}", fill == "-" ? "<" : fill, width > 0 ? std::to_string(width) : "");
}

}  // namespace

Tensor as_string(const Tensor& x, std::int64_t precision, bool scientific, bool shortest, std::int64_t width,
                 std::string_view fill) {
  if (x.dtype() == DType::string) return x;
  const bool floating = tensor::is_floating(x.dtype());
  if (std::max(precision, width) > 1000 || (scientific && shortest) ||
      (!floating && (precision >= 0 || scientific || shortest))) {
    throw tensor::invalid_argument(
        fmt::format("`AsString` cannot write {} in this format", tensor::dtype_name(x.dtype())));
  }
  const char style = scientific ? 'e' : (shortest ? 'g' : 'f');
  const std::string field = field_start(fill, width) +
                            (floating ? fmt::format(".{}{}}}", precision < 0 ? 6 : precision, style) : "d}");
  std::vector<std::string> texts(x.size());
  for (std::int64_t i = 0; i < x.size(); ++i) {
    if (x.dtype() == DType::boolean) {
      texts[i] = x.array().integer(i) != 0 ? "true" : "false";
    } else {
      texts[i] = floating ? fmt::format(fmt::runtime(field), x.array().number(i))
                          : fmt::format(fmt::runtime(field), x.array().integer(i));
    }
  }
  return record_without_gradient("AsString", {x}, Array::from_strings(x.shape(), std::move(texts)));
}

Tensor string_to_number(const Tensor& x, DType dtype) {
  constexpr std::string_view op = "StringToNumber";
  const std::span<const std::string> texts = strings_of(op, x);
  Array result = Array::uninitialized(dtype, x.shape());
  tensor::require_numeric(op, result);
  tensor::visit_numeric(dtype, [&]<typename T>(T) {
    using Parsed = std::conditional_t<std::is_integral_v<T>, T, double>;
    std::transform(texts.begin(), texts.end(), result.mutable_data<T>(), parse_number<Parsed>);
  });
  return record_without_gradient(op, {x}, tensor::narrowed(std::move(result)));
}

Tensor string_length(const Tensor& x) {
  std::vector<std::int64_t> lengths;
  for (const std::string& text : strings_of("StringLength", x)) lengths.push_back(std::ssize(text));
  return record_without_gradient("StringLength", {x}, Array::from_integers(DType::int32, x.shape(), lengths));
}

Tensor string_lower(const Tensor& x) { return map_strings("StringLower", x, recased<'A', 'a'>); }
Tensor string_upper(const Tensor& x) { return map_strings("StringUpper", x, recased<'a', 'A'>); }
Tensor string_strip(const Tensor& x) { return map_strings("StringStrip", x, stripped); }

Tensor string_join(const Tensors& parts, std::string_view separator) {
  constexpr std::string_view op = "StringJoin";
  Shape shape;
  for (const Tensor& part : parts) {
    strings_of(op, part);
    shape = tensor::broadcast_or_throw(op, shape, part.shape());
  }
  std::vector<std::string> joined;
  for (const Tensor& part : parts) {
    const Array texts = tensor::broadcast(part.array(), shape);
    joined.resize(texts.size());
    for (std::int64_t i = 0; i < texts.size(); ++i) {
      if (&part != &parts.front()) joined[i] += separator;
      joined[i] += texts.data<std::string>()[i];
    }
  }
  joined.resize(tensor::element_count(shape));
  return record_without_gradient(op, parts, Array::from_strings(shape, std::move(joined)));
}

Tensor string_reduce_join(const Tensor& x, std::string_view separator) {
  std::string joined;
  std::string_view before;
  for (const std::string& text : strings_of("ReduceJoin", x)) {
    joined.append(before).append(text);
    before = separator;
  }
  return record_without_gradient("ReduceJoin", {x}, Array::from_strings({}, {joined}));
}

Tensor string_split(const Tensor& x, std::string_view separator) {
  constexpr std::string_view op = "StringSplitV2";
  tensor::require_rank(op, x.array(), 0);
  const std::string& text = strings_of(op, x).front();
  std::vector<std::string> pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t found =
        separator.empty() ? text.find_first_of(white_space, start) : text.find(separator, start);
    const std::size_t end = std::min(found, text.size());
    if (end > start || !separator.empty()) pieces.push_back(text.substr(start, end - start));
    start = end + std::max<std::size_t>(separator.size(), 1);
  }
  const Shape shape{std::ssize(pieces)};
  return record_without_gradient(op, {x}, Array::from_strings(shape, std::move(pieces)));
}

}  // namespace whygrad::ops
