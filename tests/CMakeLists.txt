find_package(doctest REQUIRED)
find_package(ZLIB REQUIRED)

add_library(whygrad_test_main OBJECT support/main.cpp)
target_link_libraries(whygrad_test_main PUBLIC doctest::doctest)
target_compile_definitions(whygrad_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

add_custom_target(cpp_tests)

# whygrad_suite(NAME FOLDER LIBRARY...)
# Makes the sources below FOLDER the program NAME_tests, which runs in the top folder of the checkout.
function(whygrad_suite name folder)
  add_executable(${name}_tests)
  whygrad_sources(${name}_tests ${folder})
  # Test code runs once, and optimising it would cost more than it saves.
  target_compile_options(${name}_tests PRIVATE -O0)
  target_link_libraries(${name}_tests PRIVATE whygrad_test_main ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS cpp
    ENVIRONMENT LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/support/leaks.supp)
  add_dependencies(cpp_tests ${name}_tests)
endfunction()

whygrad_suite(trace engine/trace whygrad_trace)
whygrad_suite(tensor engine/tensor whygrad_tensor)
whygrad_suite(autodiff engine/autodiff whygrad_ops)
whygrad_suite(ops engine/ops whygrad_ops)
target_sources(ops_tests PRIVATE support/gradient_check.cpp)
whygrad_suite(edits engine/edits whygrad_edits)
whygrad_suite(analysis engine/analysis whygrad_session)

whygrad_suite(dsl importers/dsl whygrad_dsl whygrad_session)
whygrad_suite(json importers/json whygrad_json whygrad_session)
whygrad_suite(notebook importers/notebook whygrad_session whygrad_trace_file nlohmann_json::nlohmann_json)
whygrad_suite(keras importers/keras whygrad_keras whygrad_session ZLIB::ZLIB)
whygrad_suite(trace_file importers/trace whygrad_trace_file whygrad_session)

whygrad_suite(graph viz/graph whygrad_session whygrad_trace_file)
pkg_check_modules(Graphviz REQUIRED IMPORTED_TARGET libgvc libcgraph)
whygrad_suite(report viz/report whygrad_session nlohmann_json::nlohmann_json PkgConfig::Graphviz)
whygrad_suite(session app/session whygrad_session)
add_subdirectory(fuzz)

# whygrad_pytest(NAME ENVIRONMENT PATH...)
# Runs pytest in one of the Python environments that ./dev installs. The tests can import `harness`.
function(whygrad_pytest name environment)
  set(folder [[${WHYGRAD_ENVIRONMENTS:-${XDG_CACHE_HOME:-$HOME/.cache}/whygrad}]])
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND sh -c "exec \"${folder}/${environment}/bin/python\" -m pytest -q -p no:cacheprovider \"$@\"" sh ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
    "WHYGRAD_BINARY=${PROJECT_BINARY_DIR}/whygrad;PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}")
endfunction()

whygrad_pytest(cases tools app/cli/test_cases.py)
whygrad_pytest(command_line tools app/cli --ignore=app/cli/test_cases.py)
whygrad_pytest(install tools install)
whygrad_pytest(html tools viz/html)
whygrad_pytest(recorder_core tools importers/python/core)
whygrad_pytest(pytorch torch importers/python/pytorch)
whygrad_pytest(jobs torch importers/python/jobs)
set(pytorch_tests importers/python/pytorch)
whygrad_pytest(pytorch_newest newest ${pytorch_tests}/test_cases.py ${pytorch_tests}/test_compiler.py
  ${pytorch_tests}/test_custom_gradients.py ${pytorch_tests}/test_transforms.py ${pytorch_tests}/test_unchanged.py)
whygrad_pytest(python_newest newest_python ${pytorch_tests}/test_cases.py ${pytorch_tests}/test_processes.py
  ${pytorch_tests}/test_unchanged.py)
whygrad_pytest(tensorflow tensorflow importers/python/tensorflow_recorder)
whygrad_pytest(random_programs tensorflow importers/referee)

# The longest suites start first, so that two cores finish together.
set_tests_properties(pytorch tensorflow jobs pytorch_newest PROPERTIES COST 100)

if(WHYGRAD_GUI)
  find_package(Qt6 REQUIRED COMPONENTS Widgets Test)
  whygrad_suite(gui app/gui whygrad_gui whygrad_trace_file nlohmann_json::nlohmann_json Qt6::Test)
  add_dependencies(gui_tests whygrad) # the window's jobs run under it
  whygrad_pytest(gui_command tools app/gui)
endif()

add_custom_target(benchmarks)
file(GLOB benchmark_sources CONFIGURE_DEPENDS benchmarks/*.cpp)
foreach(source IN LISTS benchmark_sources)
  cmake_path(GET source STEM name)
  add_executable(${name}_benchmark EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name}_benchmark PRIVATE whygrad_allocator whygrad_session whygrad_trace_file
    nlohmann_json::nlohmann_json ZLIB::ZLIB)
  add_dependencies(benchmarks ${name}_benchmark)
endforeach()
if(WHYGRAD_GUI)
  target_link_libraries(panning_benchmark PRIVATE whygrad_gui)
endif()
