# whygrad_embed(TARGET FUNCTION BASE FILE...)
# Compiles the files into TARGET, so that the program needs no data folder. Defines
#   std::map<std::string_view, std::string_view> whygrad::FUNCTION();
# which maps each path, relative to BASE, to the file's bytes.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(whygrad_embed target function base)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DBASE=${base} "-DFILES=${ARGN}" -DOUTPUT=${output}
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      VERBATIM)
    target_sources(${target} PRIVATE ${output})
    set_source_files_properties(${output} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
  endfunction()
  return()
endif()

set(entries "")
foreach(path IN LISTS FILES)
  file(RELATIVE_PATH name ${BASE} ${path})
  file(SIZE ${path} size)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND entries "      {\"${name}\", {\"${bytes}\", ${size}}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include <map>\n#include <string_view>\n\nnamespace whygrad {\n"
     "std::map<std::string_view, std::string_view> ${FUNCTION}() {\n  return {\n${entries}  };\n}\n}\n")
