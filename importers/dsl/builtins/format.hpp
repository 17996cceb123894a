#pragma once

#include "importers/dsl/runtime/value.hpp"

// Python's three ways to format.
namespace whygrad::dsl {

// `{value!r}`; the value itself if `conversion` is 0.
Value converted(const Value& value, char conversion);
// `format(value, spec)`
std::string format_value(const Value& value, std::string_view spec);
// `pattern.format(*positional, **named)`
std::string format_fields(std::string_view pattern, const Value& positional, const Value& named);
// `pattern % operand`
std::string percent_format(std::string_view pattern, const Value& operand);

// `align` is `<`, `>` or `^`.
std::string padded(const std::string& text, std::int64_t width, char align, std::string_view fill = " ");

}  // namespace whygrad::dsl
