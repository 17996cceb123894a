#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app/session/session.hpp"
#include "engine/edits/edit.hpp"

namespace whygrad::session {

// Whether the edit is for the file of this name, or for one of its cells.
bool is_edit_of(const edits::Edit& edit, std::string_view name);

// A script or a notebook with those of the edits made that are for it. All other bytes stay as they are. New
// text gets the file's encoding and the line end of its neighbour. Throws InputError if edits overlap, or if
// the file would not read back as the edited text.
std::string edited_bytes(const Input& input, const std::vector<edits::Edit>& edits,
                         const trace::Limits& limits = {});

}  // namespace whygrad::session
