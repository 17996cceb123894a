#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

// The data that a page's script reads. Most of a graph is the same at the next step, so every text, list and
// object is stored once, however often it occurs.
//
// The format is a JSON array of entries. An entry is a text, a list or an object, and the last lists the
// root. Within a list or an object, a string is no text but the number of an earlier entry. An object also
// has the fields of the entry that its field `...` names. `unpack.js` reads it.
namespace whygrad::report {

// An entry of a pool, or nothing.
struct Ref {
  static constexpr std::uint32_t none = UINT32_MAX;
  std::uint32_t entry = none;

  explicit operator bool() const { return entry != none; }
};

class Pool {
 public:
  // What an object can hold. Nothing, `false` and an empty text are left out.
  class Value {
   public:
    // NOLINTBEGIN(google-explicit-constructor): these make an object read like its JSON.
    Value(Ref ref) : kind_(ref ? Kind::ref : Kind::nothing), integer_(ref.entry) {}
    Value(std::string_view text) : kind_(text.empty() ? Kind::nothing : Kind::text), text_(text) {}
    Value(const std::string& text) : Value(std::string_view(text)) {}
    Value(const char* text) : Value(std::string_view(text)) {}
    Value(bool flag) : kind_(flag ? Kind::flag : Kind::nothing) {}
    Value(double number) : kind_(Kind::number), number_(number) {}
    template <std::integral Integer>
    Value(Integer integer) : kind_(Kind::integer), integer_(static_cast<std::int64_t>(integer)) {}
    template <typename Type>
    Value(const std::optional<Type>& value) : Value(value ? Value(*value) : Value(Ref{})) {}
    // NOLINTEND(google-explicit-constructor)

   private:
    friend class Pool;
    enum class Kind : std::uint8_t { nothing, flag, integer, number, text, ref };

    Kind kind_;
    std::int64_t integer_ = 0;
    double number_ = 0;  // kept to two decimals
    std::string_view text_;
  };

  struct Field {
    std::string_view name;
    Value value;
  };

  // Control characters and stray bytes become symbols, as in every report. Line breaks are kept.
  Ref text(std::string_view text);
  Ref object(std::initializer_list<Field> fields);
  Ref list(const std::vector<Ref>& entries);
  Ref numbers(const std::vector<double>& numbers);

  // A list of what `pack` makes of each element.
  template <typename Range, typename Pack>
  Ref list(const Range& elements, Pack pack) {
    std::vector<Ref> entries;
    entries.reserve(std::size(elements));
    for (const auto& element : elements) entries.push_back(pack(element));
    return list(entries);
  }

  // How many things were added, new or not, and the bytes that the new ones take.
  std::size_t additions() const { return additions_; }
  std::size_t bytes() const { return json_.size(); }

  // Compressed with zlib, in base 64.
  std::string packed(Ref root) const;

 private:
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
  };
  using Index = std::unordered_map<std::string, Ref, Hash, std::equal_to<>>;

  Ref append(std::string_view entry);
  // Closes the list or the object in `scratch_`, and adds it.
  Ref finish(char bracket);

  Index texts_;
  Index composites_;  // by their JSON
  std::string json_;  // the entries, each followed by a comma
  std::string scratch_;
  std::uint32_t entries_ = 0;
  std::size_t additions_ = 0;
};

}  // namespace whygrad::report
