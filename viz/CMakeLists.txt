pkg_check_modules(Graphviz REQUIRED IMPORTED_TARGET libgvc libcgraph)
pkg_check_modules(PangoCairo REQUIRED IMPORTED_TARGET pangocairo)

whygrad_library(graph graph PUBLIC whygrad_analysis PRIVATE PkgConfig::Graphviz Threads::Threads)
whygrad_library(report report PUBLIC whygrad_graph PRIVATE nlohmann_json::nlohmann_json PkgConfig::PangoCairo)
set_source_files_properties(report/report.cpp PROPERTIES COMPILE_DEFINITIONS WHYGRAD_VERSION="${PROJECT_VERSION}")
