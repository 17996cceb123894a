find_package(ZLIB REQUIRED)

whygrad_library(dsl dsl PUBLIC whygrad_trace PRIVATE whygrad_layers Threads::Threads)
whygrad_library(json json PUBLIC whygrad_dsl nlohmann_json::nlohmann_json)
whygrad_library(keras keras PUBLIC whygrad_json PRIVATE whygrad_layers)
whygrad_library(trace_file trace PUBLIC whygrad_trace PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)

# The DSL's many small files spend most of their time in the same headers, so each folder compiles as one.
set_target_properties(whygrad_dsl PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(folder syntax runtime interpreter builtins tensors tensorflow)
  file(GLOB sources dsl/${folder}/*.cpp)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()
foreach(prefix tf numpy)
  file(GLOB sources dsl/functions/${prefix}_*.cpp)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${prefix}_functions)
endforeach()
