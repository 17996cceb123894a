#pragma once

#include <functional>
#include <memory>

// What a library of layers does out of the model's sight.
namespace whygrad::autodiff {

// Runs `work` as a rehearsal: unseen by the Trace and by tapes. The tensors that it makes have no origin.
void untraced(const std::function<void()>& work);

// Runs `work` unheard by tapes but for real, even inside `untraced`: a layer makes its weights so.
void lasting(const std::function<void()>& work);

// Runs `work` for real, but unseen by the Trace and by the tapes that are open. Its queries are no training
// steps. A variable that it writes gets a version when a traced op next reads it. `lasting` interrupts this.
void unrecorded(const std::function<void()>& work);

// Runs `work`, and then gives every variable the value that it had before.
void keeping_variables(const std::function<void()>& work);

// How many calls of `untraced` and `lasting` are running.
int asides();

// Whether one of the program's tapes is recording.
bool under_a_tape();

// A place for the library's own state, which lives as long as the run.
std::shared_ptr<void>& library_state();

}  // namespace whygrad::autodiff
