pkg_check_modules(Graphviz REQUIRED IMPORTED_TARGET libgvc libcgraph)
pkg_check_modules(PangoCairo REQUIRED pangocairo)
find_package(ZLIB REQUIRED)

whygrad_library(graph graph PUBLIC whygrad_analysis PRIVATE PkgConfig::Graphviz Threads::Threads)
whygrad_library(report report PUBLIC whygrad_graph PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB ${CMAKE_DL_LIBS})
set_source_files_properties(report/report.cpp PROPERTIES COMPILE_DEFINITIONS WHYGRAD_VERSION="${PROJECT_VERSION}")
# Only their headers: the libraries are loaded when a PNG or PDF is painted.
target_include_directories(whygrad_report SYSTEM PRIVATE ${PangoCairo_INCLUDE_DIRS})

file(GLOB_RECURSE html_assets CONFIGURE_DEPENDS report/html/assets/*)
whygrad_embed(whygrad_report html_assets ${CMAKE_CURRENT_SOURCE_DIR}/report/html/assets ${html_assets})

whygrad_favour_build_time(whygrad_graph whygrad_report)
