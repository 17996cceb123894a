#include "importers/keras/model.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "importers/dsl/keras/core/values.hpp"
#include "importers/dsl/keras/keras.hpp"
#include "importers/keras/spelling.hpp"
#include "importers/keras/wiring.hpp"

namespace whygrad::keras {
namespace {

using Shape = std::vector<std::int64_t>;

// For unknown extents that no option fills.
constexpr std::int64_t guessed_length = 16;
constexpr std::int64_t guessed_image_side = 64;

class Lowering {
 public:
  explicit Lowering(const std::vector<trace::Shape>& input_shapes) : input_shapes_(input_shapes) {}

  ModelBuilding lower(const json::Value& document) {
    const Entry entry(document);
    if (!entry.is_model()) {
      throw trace::InputError(
          fmt::format("this is a serialized `{}`, not a Sequential or functional model", entry.type),
          document.at("class_name").span, "record the script that uses it: `whygrad run -- python train.py`");
    }
    construct(entry, true);
    if (input_shapes_.size() > outer_inputs_)
      throw trace::InputError(fmt::format("`--input-shape` is given {} times, but the model has {} inputs",
                                          input_shapes_.size(), outer_inputs_));
    return {std::move(writer_), std::move(variables_), &document, guessed_};
  }

 private:
  // Each of these gives the name that holds what it made.
  std::string construct(const Entry& entry, bool outermost = false) {
    const json::Value* identity = entry.value.find("shared_object_id");
    if (identity != nullptr && shared_.contains(identity->integer))
      return variables_[&entry.value] = shared_[identity->integer];
    std::string made = !entry.is_model()            ? plain_layer(entry)
                       : entry.type == "Sequential" ? sequential(entry, outermost)
                                                    : functional(entry, outermost);
    if (identity != nullptr) shared_[identity->integer] = made;
    return variables_[&entry.value] = made;
  }

  // `RNN` takes a list of cells for what Keras saves as `StackedRNNCells`.
  std::string stacked_cells(const Entry& entry) {
    std::vector<Expr*> cells;
    for (const json::Value& cell : entry.config.at("cells").as_array())
      cells.push_back(writer_.name(construct(Entry(cell))));
    return writer_.keep(writer_.tuple(std::move(cells)));
  }

  Expr* setting_value(const Entry& entry, const json::Value& setting) {
    writer_.span = entry.span;
    const json::Value* type = setting.find("class_name");
    if (type != nullptr && type->string == "function") return writer_.literal(setting.at("config"));
    const bool takes_layer =
        setting.key.ends_with("layer") || setting.key == "cell" || setting.key.ends_with("activation");
    if (type == nullptr || !takes_layer) return writer_.literal(setting);
    const Entry inner(setting);
    return writer_.name(inner.type == "StackedRNNCells" ? stacked_cells(inner) : construct(inner));
  }

  std::string plain_layer(const Entry& entry) {
    Keywords keywords;
    for (const json::Value* setting : entry.constructor_settings())
      keywords.push_back({setting->key, setting_value(entry, *setting)});
    writer_.span = entry.span;
    return writer_.keep(writer_.call("keras.layers." + entry.type, {}, std::move(keywords)));
  }

  Shape filled(const Entry& entry, std::optional<Shape> declared, std::size_t position) {
    if (position >= input_shapes_.size()) {
      if (!declared)
        throw entry.error("does not tell the shape of its input",
                          "give it with the batch size first: `--input-shape 2,28,28,1`");
      for (std::size_t axis = 1; axis < declared->size(); ++axis) {
        std::int64_t& extent = (*declared)[axis];
        guessed_ = guessed_ || extent < 0;
        if (extent < 0) extent = declared->size() == 4 ? guessed_image_side : guessed_length;
      }
      return *declared;
    }
    Shape given(input_shapes_[position].begin(), input_shapes_[position].end());
    if (declared && given.size() + 1 == declared->size()) given.insert(given.begin(), declared->front());
    if (!declared || given.size() == declared->size()) return given;
    throw entry.error(fmt::format("has shape {}, which `--input-shape` {} does not fit",
                                  dsl::keras::describe_shape(*declared), dsl::keras::describe_shape(given)));
  }

  // `position` is set for an input of the outermost model.
  std::string input(const Entry& entry, std::optional<std::size_t> position) {
    writer_.span = entry.span;
    outer_inputs_ += position ? 1 : 0;
    const std::optional<Shape> shape =
        position ? filled(entry, entry.batch_shape(), *position) : entry.batch_shape();
    if (!shape) throw entry.error("has no shape");
    std::vector<Expr*> extents;
    for (const std::int64_t extent : *shape)
      extents.push_back(extent < 0 ? writer_.node(syntax::NoneLiteral{})
                                   : writer_.node(syntax::IntLiteral{extent}));
    const bool own = entry.type == "InputLayer";
    Keywords keywords{{"batch_shape", writer_.tuple(extents)},
                      {"name", writer_.text(own ? entry.name : entry.name + "_input")}};
    if (own && entry.setting("dtype") != nullptr)
      keywords.push_back({"dtype", writer_.literal(*entry.setting("dtype"))});
    return writer_.keep(writer_.call("keras.Input", {}, std::move(keywords)));
  }

  Keywords model_settings(const Entry& entry) {
    writer_.span = entry.span;
    Keywords keywords{{"name", writer_.text(entry.name)}};
    if (entry.setting("trainable") != nullptr)
      keywords.push_back({"trainable", writer_.literal(*entry.setting("trainable"))});
    return keywords;
  }

  std::string sequential(const Entry& entry, bool outermost) {
    // Before Keras 2.2 the configuration was the list of layers itself.
    const auto& members =
        (entry.config.is(json::Kind::array) ? entry.config : entry.config.at("layers")).as_array();
    if (members.empty()) throw entry.error("has no layers");
    Keywords settings = model_settings(entry);
    std::string model = writer_.keep(writer_.call("keras.Sequential", {}, std::move(settings)));
    const auto add = [&](const Entry& member, const std::string& variable) {
      writer_.span = member.span;
      writer_.evaluate(writer_.call(model + ".add", {writer_.name(variable)}));
    };
    const Entry first(members.front());
    const Entry& declaring = first.batch_shape() ? first : entry;
    if (outermost || declaring.batch_shape())
      add(first, input(declaring, outermost ? std::optional<std::size_t>(0) : std::nullopt));
    for (const json::Value& serialized : members) {
      const Entry member(serialized);
      if (member.type != "InputLayer") add(member, construct(member));
    }
    return model;
  }

  std::string functional(const Entry& entry, bool outermost) {
    const json::Value& inputs = entry.config.at("input_layers");
    const json::Value& outputs = entry.config.at("output_layers");
    std::vector<const json::Value*> declared;
    if (outermost) Wiring::find_references(inputs, declared);
    Wiring wiring(writer_);
    for (const json::Value& serialized : entry.config.at("layers").as_array()) {
      const Entry member(serialized);
      const auto found = std::find_if(declared.begin(), declared.end(), [&](const json::Value* reference) {
        return reference->items[0].string == member.name;
      });
      const auto position =
          found != declared.end() ? std::optional<std::size_t>(found - declared.begin()) : std::nullopt;
      wiring.add(member, member.type == "InputLayer" ? input(member, position)
                         : member.is_operation()     ? ""
                                                     : construct(member));
    }
    wiring.connect(outputs);
    Keywords settings = model_settings(entry);
    return writer_.keep(
        writer_.call("keras.Model", {wiring.ends(inputs), wiring.ends(outputs)}, std::move(settings)));
  }

  const std::vector<trace::Shape>& input_shapes_;
  Writer writer_;
  std::map<std::int64_t, std::string> shared_;
  std::map<const json::Value*, std::string> variables_;
  std::size_t outer_inputs_ = 0;
  bool guessed_ = false;
};

}  // namespace

dsl::Program ModelBuilding::examined(Expr* losses, std::string_view text, const std::string& name) && {
  writer.span = Entry(*model).span;
  writer.evaluate(writer.call(
      dsl::examine_model_function,
      {writer.name(variables.at(model)), writer.node(syntax::BoolLiteral{guessed_shapes}), losses}));
  return dsl::make_program(std::move(writer.tree), text, name);
}

ModelBuilding write_building(const json::Value& document, const std::vector<trace::Shape>& input_shapes) {
  check_spelling(document);
  return Lowering(input_shapes).lower(document);
}

dsl::Program lower_model(const json::Value& document, std::string_view text, const std::string& name,
                         const std::vector<trace::Shape>& input_shapes) {
  ModelBuilding building = write_building(document, input_shapes);
  Expr* no_losses = building.writer.node(syntax::NoneLiteral{});
  return std::move(building).examined(no_losses, text, name);
}

}  // namespace whygrad::keras
