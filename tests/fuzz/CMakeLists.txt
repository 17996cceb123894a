add_library(whygrad_fuzzing STATIC
  awkward.cpp call_sweep.cpp call_writer.cpp exercise.cpp mutator.cpp pieces.cpp seeds.cpp)
set_target_properties(whygrad_fuzzing PROPERTIES UNITY_BUILD ${WHYGRAD_UNITY})
target_compile_options(whygrad_fuzzing PRIVATE $<$<CONFIG:Release>:-O0> $<$<CONFIG:Fuzz>:-fno-sanitize=all>)
target_link_libraries(whygrad_fuzzing
  PUBLIC fmt::fmt whygrad_session PRIVATE whygrad_dsl whygrad_keras whygrad_trace_file
  nlohmann_json::nlohmann_json ZLIB::ZLIB)

whygrad_suite(mutation suite whygrad_fuzzing)
target_compile_definitions(mutation_tests PRIVATE WHYGRAD_SANITIZED=$<BOOL:${WHYGRAD_SANITIZE}>)

# Only the `fuzz` preset can link these. The others list them for the linter.
foreach(reader dsl notebook json archive trace)
  add_executable(fuzz_${reader} EXCLUDE_FROM_ALL fuzzer.cpp)
  target_compile_definitions(fuzz_${reader} PRIVATE WHYGRAD_FUZZED=${reader})
  target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${reader} PRIVATE whygrad_fuzzing)
endforeach()
