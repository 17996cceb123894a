#include "viz/report/html/data/pool.hpp"

#include <algorithm>
#include <cmath>
#include <new>

#include <fmt/format.h>
#include <zlib.h>

#include "viz/report/plain_text.hpp"

namespace whygrad::report {
namespace {

void write_integer(std::string& json, std::int64_t integer) {
  const fmt::format_int digits(integer);
  json.append(digits.data(), digits.size());
}

// A graph has millions of coordinates, and whole numbers print several times as fast as doubles.
void write_number(std::string& json, double number) {
  const std::int64_t hundredths = std::isfinite(number) ? std::llround(number * 100) : 0;
  const bool is_whole = hundredths % 100 == 0;
  write_integer(json, is_whole ? hundredths / 100 : hundredths);
  if (!is_whole) json += "e-2";
}

void write_ref(std::string& json, Ref ref) {
  if (!ref) {
    json += "null";
    return;
  }
  json += '"';
  write_integer(json, ref.entry);
  json += '"';
}

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    if (start > 0) json += "\\n";
    for (const char letter : printable(text.substr(start, end - start))) {
      if (letter == '"' || letter == '\\') json += '\\';
      json += letter;
    }
  }
  return json + '"';
}

std::vector<Bytef> deflated(std::string_view text) {
  constexpr int level = 4;  // the default takes twice as long, to save a twentieth
  uLongf size = compressBound(text.size());
  std::vector<Bytef> bytes(size);
  if (compress2(bytes.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size(), level) != Z_OK)
    throw std::bad_alloc();
  bytes.resize(size);
  return bytes;
}

std::string base64(const std::vector<Bytef>& bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t start = 0; start < bytes.size(); start += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - start);
    std::uint32_t bits = 0;
    for (std::size_t index = 0; index < 3; ++index)
      bits = bits << 8U | (index < count ? bytes[start + index] : 0U);
    for (std::size_t index = 0; index < 4; ++index)
      text += index <= count ? digits[bits >> (18 - 6 * index) & 63U] : '=';
  }
  return text;
}

}  // namespace

Ref Pool::append(std::string_view entry) {
  json_.append(entry) += ',';
  return {entries_++};
}

Ref Pool::finish(char bracket) {
  ++additions_;
  if (scratch_.back() == ',') scratch_.pop_back();
  scratch_ += bracket;
  if (const auto known = composites_.find(scratch_); known != composites_.end()) return known->second;
  return composites_[scratch_] = append(scratch_);
}

Ref Pool::text(std::string_view text) {
  ++additions_;
  if (const auto known = texts_.find(text); known != texts_.end()) return known->second;
  return texts_[std::string(text)] = append(json_string(text));
}

Ref Pool::object(std::initializer_list<Field> fields) {
  scratch_ = "{";
  for (const Field& field : fields) {
    const Value& value = field.value;
    if (value.kind_ == Value::Kind::nothing) continue;
    scratch_ += '"';
    scratch_.append(field.name) += "\":";
    if (value.kind_ == Value::Kind::flag) scratch_ += "true";
    if (value.kind_ == Value::Kind::integer) write_integer(scratch_, value.integer_);
    if (value.kind_ == Value::Kind::number) write_number(scratch_, value.number_);
    if (value.kind_ == Value::Kind::text) write_ref(scratch_, text(value.text_));
    if (value.kind_ == Value::Kind::ref) write_ref(scratch_, {static_cast<std::uint32_t>(value.integer_)});
    scratch_ += ',';
  }
  return finish('}');
}

Ref Pool::list(const std::vector<Ref>& entries) {
  scratch_ = "[";
  for (const Ref entry : entries) {
    write_ref(scratch_, entry);
    scratch_ += ',';
  }
  return finish(']');
}

Ref Pool::numbers(const std::vector<double>& numbers) {
  scratch_ = "[";
  for (const double number : numbers) {
    write_number(scratch_, number);
    scratch_ += ',';
  }
  return finish(']');
}

std::string Pool::packed(Ref root) const {
  return base64(deflated(fmt::format(R"([{}["{}"]])", json_, root.entry)));
}

}  // namespace whygrad::report
