find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)

whygrad_library(dsl dsl PUBLIC whygrad_syntax whygrad_ops PRIVATE Threads::Threads)
whygrad_library(json json PUBLIC whygrad_dsl nlohmann_json::nlohmann_json)
whygrad_library(notebook notebook PUBLIC whygrad_json whygrad_edits)
whygrad_library(keras keras PUBLIC whygrad_json)
whygrad_load_later(whygrad_keras libzip WHYGRAD_LIBZIP)
whygrad_load_later(whygrad_keras hdf5 WHYGRAD_LIBHDF5)
whygrad_library(trace_file trace PUBLIC whygrad_trace PRIVATE nlohmann_json::nlohmann_json simdjson::simdjson ZLIB::ZLIB)

whygrad_favour_build_time(whygrad_dsl whygrad_json whygrad_notebook whygrad_keras)
