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

# whygrad_load_later(TARGET MODULE MACRO)
# Gives TARGET the headers of a pkg-config MODULE without linking it, and defines MACRO as the name by which
# dlopen finds the version that fits them. The library's file joins the global property WHYGRAD_LOADED_LATER.
function(whygrad_load_later target module macro)
  pkg_check_modules(${macro} REQUIRED ${module})
  list(GET ${macro}_LINK_LIBRARIES 0 link)
  file(REAL_PATH ${link} library)
  execute_process(COMMAND ${CMAKE_OBJDUMP} --private-headers ${library} OUTPUT_VARIABLE headers)
  if(NOT headers MATCHES "SONAME +([^\n]+)")
    message(FATAL_ERROR "${library} is no shared library")
  endif()
  target_compile_definitions(${target} PRIVATE ${macro}="${CMAKE_MATCH_1}")
  target_include_directories(${target} SYSTEM PRIVATE ${${macro}_INCLUDE_DIRS})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  set_property(GLOBAL APPEND PROPERTY WHYGRAD_LOADED_LATER ${library})
endfunction()
