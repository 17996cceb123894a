find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(whygrad ${sources})
target_link_libraries(whygrad PRIVATE whygrad_session whygrad_trace_file CLI11::CLI11 Threads::Threads)
# The parser runs once, and optimising it would take a good part of the whole build's time.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
