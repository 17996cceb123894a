# Loaded into other people's programs, so it needs only the C library, and is built the same way in every
# configuration. `programs.cpp` says why it must be optimised.
add_library(whygrad_overlay MODULE)
whygrad_sources(whygrad_overlay .)
target_include_directories(whygrad_overlay PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(whygrad_overlay PRIVATE -O2 -g0 -fno-exceptions -fno-rtti -fno-threadsafe-statics
  -fno-sanitize=all -U_GLIBCXX_ASSERTIONS)
target_link_options(whygrad_overlay PRIVATE -s -fno-sanitize=all -Wl,--as-needed -Wl,-z,defs)
target_link_libraries(whygrad_overlay PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(whygrad_overlay PROPERTIES PREFIX "" OUTPUT_NAME overlay CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
