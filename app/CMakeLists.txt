whygrad_library(session session
  PUBLIC whygrad_analysis whygrad_report
  PRIVATE whygrad_dsl whygrad_json whygrad_keras whygrad_trace_file whygrad_ops)

add_subdirectory(cli)
if(WHYGRAD_GUI)
  add_subdirectory(gui)
endif()
