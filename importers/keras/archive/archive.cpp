#include "importers/keras/archive/archive.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/trace/text.hpp"
#include "importers/dsl/decode.hpp"
#include "importers/dsl/keras/saved/saved_model.hpp"
#include "importers/keras/archive/compiled_loss.hpp"
#include "importers/keras/archive/weight_paths.hpp"
#include "importers/keras/archive/zip_archive.hpp"
#include "importers/keras/entry.hpp"
#include "importers/keras/model.hpp"

namespace whygrad::keras {
namespace {

// The configuration of the largest models in `keras.applications` takes about a megabyte.
constexpr std::int64_t file_bytes_per_config_byte = 8;

// Drawing weights that are about to be replaced would take most of a large model's time, and would fail for
// the user's own initializers. PReLU's may not have been saved.
void start_weights_at_zero(json::Value& value) {
  if (value.key.ends_with("_initializer") && value.key != "alpha_initializer" &&
      !value.is(json::Kind::null)) {
    value.kind = json::Kind::string;
    value.string = "zeros";
    value.items.clear();
  }
  for (json::Value& item : value.items) start_weights_at_zero(item);
}

std::string weights_image(const ZipArchive& archive, const trace::Limits& limits) {
  if (archive.has("model.weights.npz")) {
    throw trace::InputError("the weights in this archive are pickled, and whygrad runs no stored code", {},
                            "save the model with `model.save(\"model.keras\")`, which writes them as HDF5");
  }
  return archive.read("model.weights.h5", limits.file_bytes);
}

std::shared_ptr<dsl::SavedModel> write_loading(ModelBuilding& building, std::vector<LayerWeights> layers) {
  auto saved = std::make_shared<dsl::SavedModel>();
  Writer& writer = building.writer;
  const auto name_of = [&](const json::Value* layer) {
    const auto variable = building.variables.find(layer);
    if (variable == building.variables.end()) throw Entry(*layer).error("is not where a layer can stand");
    return writer.name(variable->second);
  };
  for (LayerWeights& layer : layers) {
    writer.span = Entry(*layer.layer).span;
    std::vector<Expr*> arguments{name_of(layer.layer),
                                 writer.node(syntax::IntLiteral{std::ssize(saved->layers)})};
    for (const json::Value* inner : layer.inner) arguments.push_back(name_of(inner));
    writer.evaluate(writer.call(dsl::load_weights_function, std::move(arguments)));
    saved->layers.push_back(std::move(layer.arrays));
  }
  return saved;
}

}  // namespace

bool is_archive(std::string_view bytes, std::string_view name) {
  constexpr std::size_t first_name_offset = 30;
  if (!bytes.starts_with("PK\x03\x04")) return false;
  const std::string_view first = bytes.substr(std::min(first_name_offset, bytes.size()));
  return name.ends_with(".keras") || first.starts_with("metadata.json") || first.starts_with("config.json");
}

dsl::Program lower_archive(std::string_view bytes, const std::string& name,
                           const std::vector<trace::Shape>& input_shapes, const trace::Limits& limits) {
  const ZipArchive archive(bytes);
  const std::string text =
      dsl::decode(archive.read("config.json", limits.file_bytes / file_bytes_per_config_byte));
  try {
    json::Value document = json::parse(text, limits);
    start_weights_at_zero(document);
    ModelBuilding building = write_building(document, input_shapes);
    std::shared_ptr<dsl::SavedModel> saved = write_loading(
        building, weights_by_layer(document, read_weights_file(weights_image(archive, limits))));
    Expr* losses = compiled_losses(document, building.writer);
    dsl::Program program = std::move(building).examined(losses, text, name);
    program.saved_model = std::move(saved);
    return program;
  } catch (trace::InputError& error) {
    const std::vector<std::string> lines = trace::split_lines(text);
    if (error.span.line >= 1 && error.span.line <= std::ssize(lines))
      error.source_line = lines[error.span.line - 1];
    throw;
  }
}

}  // namespace whygrad::keras
