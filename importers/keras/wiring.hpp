#pragma once

#include <map>

#include "importers/keras/entry.hpp"

namespace whygrad::keras {

// The calls between the layers of one functional model.
class Wiring {
 public:
  explicit Wiring(Writer& writer) : writer_(writer) {}

  // `variable` holds the layer, or for an InputLayer its tensor. An operation has none.
  void add(const Entry& entry, const std::string& variable);
  // Writes every call, each after those that feed it.
  void connect(const json::Value& outputs);
  // `input_layers` or `output_layers`.
  Expr* ends(const json::Value& references);

  // `["dense", 0, 0]`: a layer's name, one of its calls and one of that call's results.
  static void find_references(const json::Value& value, std::vector<const json::Value*>& found);

 private:
  struct Member {
    Entry entry;
    std::string variable;
    std::vector<std::string> results;  // of the calls written so far
    std::int64_t first_call = 0;       // some versions count a nested model's own graph as its call 0
  };

  static const std::vector<json::Value>& calls_of(const Member& member);
  Member& member_at(const json::Value& reference);
  bool is_written(const json::Value& reference);
  bool write_ready_calls(Member& member);
  void write_call(Member& member, const json::Value& call);
  void read_keras_2_call(const json::Value& call, std::vector<Expr*>& arguments,
                         const json::Value*& keywords);
  Expr* argument(const json::Value& value);
  void note_numbering(const json::Value& references);

  Writer& writer_;
  std::vector<Member> members_;
  std::map<std::string, std::size_t> by_name_;
};

}  // namespace whygrad::keras
