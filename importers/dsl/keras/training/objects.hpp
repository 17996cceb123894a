#pragma once

#include <string>
#include <string_view>

#include "importers/dsl/keras/core/config.hpp"
#include "importers/dsl/keras/core/weight.hpp"
#include "importers/dsl/runtime/table.hpp"

// What losses, metrics, optimizers, schedules and callbacks share. Each keeps its settings in its `__dict__`,
// where a program and its subclasses can read and change them.
namespace whygrad::dsl::keras {

class KerasObject : public Object {
 public:
  // `path` is the native class, and must outlive the object.
  explicit KerasObject(std::string_view path) : path_(path) {}

  std::string_view class_path() const override { return path_; }
  bool callable() const override;
  Value call(Arguments arguments) override;

 private:
  std::string_view path_;
};

// A class that programs may call and derive from.
template <typename Class = KerasObject>
void add_object_class(const Table& library, std::string_view path, std::string_view base = {}) {
  library.add_class(path, base);
  library.derivable(path,
                    [](const Library::Entry& entry, const Arguments&) { return make<Class>(entry.path); });
}

// Binds the class's `__init__`. `signature` leaves out `self`, and is parsed only if it is used.
using Initializer = std::function<void(const Value& self, const Config& given)>;
void add_initializer(const Table& library, const std::string& path, std::string signature,
                     Initializer initialize);

// Makes each argument an attribute.
void store_settings(const Value& self, const Config& given);
// The attributes that `names` lists, separated by commas. In a graph, they are what they were when it was
// traced.
Config settings_of(const Value& self, std::string_view names);

// The given name, or one such as `mean_1` from the object's class.
std::string name_or_default(const Value& self, const Value& given);
// `keras.src.utils.naming.get_object_name`
std::string object_name(const Value& object);
// The dtype that `given` names, or else floatx.
DType dtype_or_floatx(const Value& given);

// An untrainable variable of a metric or an optimizer. The Trace learns of it only if the program uses it.
Ref<Weight> make_state(const std::string& owner, const std::string& name, const Array& initial);
Array initial_state(const Value& initializer, const Shape& shape, DType dtype);

// Adds or drops a last axis of 1. A vector gains one, unless `expand_vector` is false.
void match_ranks(Tensor& a, Tensor& b, bool expand_vector = true);

// For a name that is none of `known`. Keras may well have it.
tensor::Refusal unknown_name(std::string_view noun, const Value& name, std::vector<std::string> known);

void add_losses(const Table& library);
void add_metrics(const Table& library);
void add_optimizers(const Table& library);
void add_schedules(const Table& library);

}  // namespace whygrad::dsl::keras
