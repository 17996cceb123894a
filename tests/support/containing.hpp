#pragma once

#include <ostream>
#include <string>

namespace whygrad::testing {

// `CHECK(text == Containing("part"))` shows the whole text when it fails.
class Containing {
 public:
  explicit Containing(std::string part) : part_(std::move(part)) {}

  friend bool operator==(const std::string& text, const Containing& wanted) {
    return text.find(wanted.part_) != std::string::npos;
  }
  friend std::ostream& operator<<(std::ostream& out, const Containing& wanted) {
    return out << "a text containing " << wanted.part_;
  }

 private:
  std::string part_;
};

}  // namespace whygrad::testing
