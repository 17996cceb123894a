#pragma once

// What IPython's kernel does for a cell while it runs.
namespace whygrad::dsl {

class Table;

// No model's text can spell these.
inline constexpr const char* show_function = "<show>";                        // (value)
inline constexpr const char* print_exception_function = "<print-exception>";  // (exception)
inline constexpr const char* capture_function = "<capture>";                  // (keeps_text), for a `with`
inline constexpr const char* shell_function = "<shell>";                      // (command)
inline constexpr const char* notice_function = "<notice>";                    // (message)
inline constexpr const char* refuse_function = "<refuse>";                    // (magic)

// Those, and `display`.
void add_notebook_kernel(const Table& library);

}  // namespace whygrad::dsl
