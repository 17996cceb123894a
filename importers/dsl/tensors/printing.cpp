#include "importers/dsl/tensors/printing.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

// The shortest decimal that reads back as the same number of this dtype.
double shortest_decimal(double real, DType dtype) {
  if (dtype == DType::float64 || !std::isfinite(real)) return real;
  for (int digits = 0;; ++digits) {
    const std::string text = fmt::format("{:.{}e}", real, digits);
    double decimal = 0;
    std::from_chars(text.data(), text.data() + text.size(), decimal);
    if (Array::scalar(dtype, decimal).number() == real) return decimal;
  }
}

struct Digits {
  std::string whole;
  std::string fraction;
  std::string exponent;  // with its sign
};

// The shortest digits, or `precision` of them after the point if that is fewer.
Digits digits_of(double real, DType dtype, bool scientific, int precision) {
  std::array<char, 400> buffer{};
  const auto style = scientific ? std::chars_format::scientific : std::chars_format::fixed;
  const auto split = [&](const char* end) {
    const std::string_view text(buffer.data(), end);
    const std::size_t e = std::min(text.find('e'), text.size());
    const std::size_t point = std::min(text.find('.'), e);
    Digits digits{std::string(text.substr(0, point)),
                  std::string(point < e ? text.substr(point + 1, e - point - 1) : ""),
                  std::string(e < text.size() ? text.substr(e + 1) : "")};
    return digits;
  };
  Digits digits =
      split(std::to_chars(buffer.begin(), buffer.end(), shortest_decimal(real, dtype), style).ptr);
  if (std::ssize(digits.fraction) <= precision) return digits;
  digits = split(std::to_chars(buffer.begin(), buffer.end(), real, style, precision).ptr);
  digits.fraction.erase(digits.fraction.find_last_not_of('0') + 1);
  return digits;
}

double scientific_from(DType dtype, double for_doubles) {
  return dtype == DType::float16 ? 1e3 : dtype == DType::float32 ? 1e6 : for_doubles;
}

std::string scalar_text(const Array& array, std::int64_t index) {
  const DType dtype = array.dtype();
  if (dtype == DType::string) return quoted(array.data<std::string>()[index], true);
  if (dtype == DType::boolean) return array.integer(index) != 0 ? "True" : "False";
  if (tensor::is_integer(dtype)) return std::to_string(array.integer(index));
  const double real = array.number(index);
  if (dtype == DType::bfloat16) return fmt::format("{:g}", real);
  if (!std::isfinite(real) || real == 0 ||
      (std::abs(real) >= 1e-4 && std::abs(real) < scientific_from(dtype, 1e16))) {
    return float_repr(shortest_decimal(real, dtype));
  }
  const Digits digits = digits_of(real, dtype, true, 20);
  return digits.whole + (digits.fraction.empty() ? "" : "." + digits.fraction) + "e" + digits.exponent;
}

bool needs_exponents(const std::vector<double>& reals, DType dtype, bool suppress) {
  double smallest = INFINITY;
  double largest = 0;
  for (const double real : reals) {
    if (!std::isfinite(real) || real == 0) continue;
    smallest = std::min(smallest, std::abs(real));
    largest = std::max(largest, std::abs(real));
  }
  const auto narrow = [&](double real) { return Array::scalar(dtype, real).number(); };
  return largest >= scientific_from(dtype, 1e8) ||
         (!suppress && (smallest < narrow(1e-4) || narrow(largest / smallest) > 1000));
}

// With their points lined up.
std::vector<std::string> real_texts(const std::vector<double>& reals, DType dtype,
                                    const PrintOptions& options) {
  const bool scientific = needs_exponents(reals, dtype, options.suppress);
  std::vector<Digits> all;
  std::size_t fraction_width = 0;
  std::size_t exponent_width = 0;
  for (const double real : reals) {
    all.push_back(digits_of(std::isfinite(real) ? real : 0, dtype, scientific, options.precision));
    fraction_width = std::max(fraction_width, all.back().fraction.size());
    exponent_width = std::max(exponent_width, all.back().exponent.size());
  }
  std::vector<std::string> texts;
  for (std::size_t index = 0; index < reals.size(); ++index) {
    const Digits& digits = all[index];
    if (!std::isfinite(reals[index])) {
      texts.push_back(float_repr(reals[index]));
    } else if (scientific) {
      const std::string exact = fmt::format("{:#.{}e}", reals[index], fraction_width);
      const std::string mantissa = digits.fraction.size() == fraction_width
                                       ? digits.whole + "." + digits.fraction
                                       : exact.substr(0, exact.find('e'));
      const std::string exponent =
          digits.fraction.size() == fraction_width ? digits.exponent : exact.substr(exact.find('e') + 1);
      texts.push_back(
          fmt::format("{}e{}{:0>{}}", mantissa, exponent[0], exponent.substr(1), exponent_width - 1));
    } else {
      texts.push_back(digits.whole + "." + fmt::format("{:<{}}", digits.fraction, fraction_width));
    }
  }
  return texts;
}

class ArrayPrinter {
 public:
  ArrayPrinter(const Array& array, std::string_view separator)
      : array_(array), options_(Execution::current().print_options), separator_(separator) {
    select(0, 0);
    format_selected();
  }

  std::string text(std::size_t indent, std::int64_t width) {
    return block(0, std::string(indent + 1, ' '), width);
  }

 private:
  static constexpr std::int64_t gap = -1;

  // The positions along an axis that are shown, with `gap` for `...`.
  Shape shown(std::size_t axis) const {
    const std::int64_t extent = array_.shape()[axis];
    const std::int64_t edge = options_.edge_items;
    const bool cut = array_.size() > options_.threshold && extent > 2 * edge;
    Shape positions;
    for (std::int64_t position = 0; position < (cut ? edge : extent); ++position)
      positions.push_back(position);
    if (!cut) return positions;
    positions.push_back(gap);
    for (std::int64_t position = extent - edge; position < extent; ++position) positions.push_back(position);
    return positions;
  }

  void select(std::size_t axis, std::int64_t offset) {
    const DepthGuard depth;
    if (axis == array_.shape().size()) return selected_.push_back(offset);
    for (const std::int64_t position : shown(axis)) {
      if (position != gap) select(axis + 1, offset * array_.shape()[axis] + position);
    }
  }

  void format_selected() {
    const DType dtype = array_.dtype();
    if (tensor::is_floating(dtype) && dtype != DType::bfloat16) {
      std::vector<double> reals;
      for (const std::int64_t index : selected_) reals.push_back(array_.number(index));
      words_ = real_texts(reals, dtype, options_);
    } else {
      for (const std::int64_t index : selected_) words_.push_back(scalar_text(array_, index));
    }
    if (dtype == DType::string || dtype == DType::bfloat16) return;
    std::size_t width = dtype == DType::boolean ? 5 : 0;
    for (const std::string& word : words_) width = std::max(width, word.size());
    for (std::string& word : words_) word.insert(0, width - word.size(), ' ');
  }

  std::string block(std::size_t axis, const std::string& indent, std::int64_t width) {
    const std::size_t axes_left = array_.shape().size() - axis;
    if (axes_left == 1) return row(axis, indent, width);
    const std::string between =
        std::string(separator_.substr(0, separator_.size() - 1)) + std::string(axes_left - 1, '\n') + indent;
    std::string text;
    for (const std::int64_t position : shown(axis)) {
      text += (text.empty() ? "" : between) +
              (position == gap ? "..." : block(axis + 1, indent + ' ', width - 1));
    }
    return "[" + text + "]";
  }

  std::string row(std::size_t axis, const std::string& indent, std::int64_t width) {
    std::string text;
    std::string line = indent;
    for (const std::int64_t position : shown(axis)) {
      const std::string word = position == gap ? "..." : words_[next_word_++];
      if (line.size() > indent.size()) {
        line += separator_;
        if (std::ssize(line) + std::ssize(word) > width - 1) {
          text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
          line = indent;
        }
      }
      line += word;
    }
    return "[" + (text + line).substr(indent.size()) + "]";
  }

  const Array& array_;
  const PrintOptions& options_;
  std::string_view separator_;
  Shape selected_;
  std::vector<std::string> words_;
  std::size_t next_word_ = 0;
};

}  // namespace

std::string array_str(const Array& array) {
  if (array.rank() == 0) return scalar_text(array, 0);
  if (array.size() == 0) return "[]";
  return ArrayPrinter(array, " ").text(0, Execution::current().print_options.line_width);
}

std::string array_repr(const Array& array) {
  const DType dtype = array.dtype();
  if (array.rank() == 0) {
    if (dtype == DType::string || dtype == DType::bfloat16) return array_str(array);
    if (dtype == DType::boolean) return "np." + array_str(array) + "_";
    return fmt::format("np.{}({})", tensor::dtype_name(dtype), array_str(array));
  }
  const std::string opening = "array(";
  const PrintOptions& options = Execution::current().print_options;
  const bool empty = array.size() == 0;
  std::string text =
      opening + (empty ? "[]" : ArrayPrinter(array, ", ").text(opening.size(), options.line_width - 1));

  std::string extras;
  if (empty ? array.rank() > 1 : array.size() > options.threshold)
    extras = "shape=" + tensor::describe(array.shape());
  if (empty || (dtype != DType::float64 && dtype != DType::int64 && dtype != DType::boolean)) {
    extras += fmt::format("{}dtype={}", extras.empty() ? "" : ", ",
                          dtype == DType::string ? "object" : tensor::dtype_name(dtype));
  }
  if (extras.empty()) return text + ")";
  const std::size_t last_line = text.size() - (text.rfind('\n') + 1);
  const bool fits = static_cast<std::int64_t>(last_line + extras.size()) + 3 <= options.line_width;
  return text + (fits ? ", " : ",\n" + std::string(opening.size(), ' ')) + extras + ")";
}

std::string contents_repr(const Array& array) {
  if (array.rank() == 0)
    return tensor::is_floating(array.dtype()) ? float_repr(array.number()) : array_str(array);
  const std::string text = array_repr(array);
  return text.find('\n') == std::string::npos ? text : "\n" + text;
}

}  // namespace whygrad::dsl
