#pragma once

#include "importers/dsl/runtime/library.hpp"

namespace whygrad::dsl {

class Class;

// A module, class or function of the Library, as a value. With a receiver it is a bound method.
class LibraryObject final : public Object {
 public:
  explicit LibraryObject(const Library::Entry& entry, Value receiver = Value::unset())
      : entry(entry), receiver_(std::move(receiver)) {}

  std::string_view class_path() const override;
  std::string repr() const override;
  Value attribute(const std::string& name) override;
  bool callable() const override { return entry.native != nullptr || !entry.class_name.empty(); }
  Value call(Arguments arguments) override;
  const Signature* call_signature() override;
  void set_attribute(const std::string& name, const Value& value) override;
  Value bound_to(const Value& instance, const Value& owner) override;
  Value item(const Value& index) override;
  bool equals(const Value& other) const override;
  std::size_t hash() const override { return std::hash<std::string_view>()(entry.class_name); }

  const Library::Entry& entry;

 private:
  Value receiver_;
  std::unique_ptr<Signature> bound_signature_;
};

// Looks through the base classes too. Null if there is none.
const Library::Entry* find_member(const Library::Entry* owner, std::string_view name);
bool derives_from(const Library::Entry* derived, const Library::Entry& base);
// `EagerTensor`
std::string short_name(const Library::Entry& entry);

// As a program spells it: `os.path` for `modules.os.path`.
std::string_view public_path(const Library::Entry& entry);

// What naming the entry gives: a constant's or a property's value, or else a LibraryObject.
Value evaluate_entry(const Library::Entry& entry, const Value& receiver = Value::unset());

// For an attribute that was not found. Refuses it unless Python would not find it either.
void require_really_missing(const Value& object, const std::string& name);
// Says what is missing, with the likeliest cure.
[[noreturn]] void throw_missing_attribute(const Value& object, const std::string& name);
// The same for `super().name` in a method of `type`.
[[noreturn]] void throw_missing_inherited(const Class& type, const std::string& name);
[[noreturn]] void throw_unassignable_attribute(const Value& object, const std::string& name);

}  // namespace whygrad::dsl
