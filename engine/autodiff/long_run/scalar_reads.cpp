#include "engine/autodiff/long_run/scalar_reads.hpp"

#include "engine/trace/objective.hpp"

namespace whygrad::autodiff {

void ScalarReads::made(const Tensor& scalar, trace::FrameId frame) {
  if (frame != trace::FrameId::none && !read_frames_.contains(frame)) unread_.emplace(scalar.key(), frame);
}

void ScalarReads::read(const Tensor& x) {
  if (x.size() != 1 || x.home() != Home::framework || x.is_variable()) return;
  if (x.id() != trace::ValueId::none) {
    if (read_values_.insert(x.id()).second) trace_.objective->printed.push_back(x.id());
  } else if (const auto found = unread_.find(x.key()); found != unread_.end()) {
    read_in_step_.push_back(found->second);
    unread_.erase(found);
  }
}

void ScalarReads::end_step() {
  for (const trace::FrameId frame : read_in_step_) {
    if (read_frames_.insert(frame).second) trace_.objective->readers.push_back({frame, trace::Reach::any});
  }
  read_in_step_.clear();
  if (!unread_.empty()) unread_ = {};
}

}  // namespace whygrad::autodiff
