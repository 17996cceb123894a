# whygrad_sources(TARGET FOLDER)
# Adds the sources below FOLDER. In a unity build each of its folders is one translation unit, so a name
# that is local to a file must not recur in that file's folder.
function(whygrad_sources target folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH parent)
    cmake_path(GET parent FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WHYGRAD_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# whygrad_library(NAME FOLDER [PUBLIC libs...] [PRIVATE libs...])
# Makes the sources below FOLDER the static library whygrad_NAME. It can use only what it links.
function(whygrad_library name folder)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  add_library(whygrad_${name} STATIC)
  whygrad_sources(whygrad_${name} ${folder})
  target_include_directories(whygrad_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(whygrad_${name} PUBLIC fmt::fmt ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# whygrad_favour_build_time(TARGET...)
# For code that a run spends little time in: -O1 compiles in about two thirds of the time.
function(whygrad_favour_build_time)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endfunction()
