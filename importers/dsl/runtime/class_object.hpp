#pragma once

#include <string>
#include <vector>

#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/library.hpp"

namespace whygrad::dsl {

// `x: ClassVar[int]` in the body of a class. Annotations are never evaluated.
struct Annotation {
  std::string name;
  std::string type;  // the outermost name: `ClassVar`
};

// A class of the program.
class Class final : public Object {
 public:
  // One class in the method resolution order: the program's, or else the Library's.
  struct Ancestor {
    Class* program = nullptr;
    const Library::Entry* native = nullptr;

    Value value() const;
    bool operator==(const Ancestor&) const = default;
  };

  // A member of one of them, not yet bound.
  struct Member {
    Value program = Value::unset();
    const Library::Entry* native = nullptr;
  };

  // `members` is a dict. Throws if the bases do not go together.
  Class(std::string qualified, Values base_classes, Value members);

  // Searches the method resolution order, from position `first` on.
  Member find(std::string_view member, std::size_t first = 0) const;
  Dict& members() const { return dict_of(members_); }

  std::string_view class_path() const override { return metaclass->path; }
  std::string repr() const override;
  Value attribute(const std::string& member) override;
  void set_attribute(const std::string& member, const Value& value) override;
  void erase_attribute(const std::string& member) override;
  bool callable() const override { return true; }
  Value call(Arguments arguments) override;
  std::optional<std::int64_t> length() const override;
  bool is_true() override { return true; }
  Value item(const Value& index) override;
  Stream iterate() override;

  const std::string qualified_name;
  const std::string name;
  const Values bases;
  std::vector<Ancestor> order;                  // from this class to `object`
  const Library::Entry* native_base = nullptr;  // which allocates the instances
  // `type`, or a native class derived from it, which a native base names by its member `__metaclass__`. Its
  // `__init__`, `__call__`, `__repr__`, `__iter__`, `__len__` and `__getitem__` apply to this class.
  const Library::Entry* metaclass = nullptr;
  std::vector<Annotation> annotations;

 private:
  Value metaclass_method(std::string_view method) const;

  Value members_;
};

// Null for a native object.
inline Class* program_class(const Object& object) {
  return object.has_program_class() ? static_cast<Class*>(object.instance()->type.object()) : nullptr;
}

// What a `class` statement does once its body has run. `keywords` are those among its bases.
Value make_class(std::string qualified_name, Values bases, Value members, std::vector<Keyword> keywords = {},
                 std::vector<Annotation> annotations = {});

// A native member as it is read from the class `owner`.
Value class_member(const Library::Entry& member, const Value& owner);

// `object.__new__`, for a class of the program or a derivable native one.
Value allocate_instance(const Value& type, const Arguments& given);
// `__new__`, and then `__init__`.
Value instantiate(const Value& type, Arguments arguments);

}  // namespace whygrad::dsl
