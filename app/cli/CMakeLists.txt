find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)

add_executable(whygrad)
whygrad_sources(whygrad .)
target_link_libraries(whygrad PRIVATE whygrad_allocator whygrad_session whygrad_trace_file CLI11::CLI11 Threads::Threads
  ZLIB::ZLIB)
set(python ${PROJECT_SOURCE_DIR}/importers/python)
file(GLOB_RECURSE recorder CONFIGURE_DEPENDS ${python}/whygrad/*.py)
whygrad_embed(whygrad recorder_files ${python} ${recorder})
whygrad_embed(whygrad signal_receipt_files ${CMAKE_CURRENT_SOURCE_DIR}/run
  ${CMAKE_CURRENT_SOURCE_DIR}/run/signal_receipts/sitecustomize.py)
whygrad_embed(whygrad overlay_files ${PROJECT_BINARY_DIR}/app/overlay ${PROJECT_BINARY_DIR}/app/overlay/overlay.so)
add_dependencies(whygrad whygrad_overlay)
# The parser runs once, and optimising it would take a good part of the whole build's time.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
whygrad_favour_build_time(whygrad)
