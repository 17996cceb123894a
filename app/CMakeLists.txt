whygrad_library(session session
  PUBLIC whygrad_analysis whygrad_report
  PRIVATE whygrad_dsl whygrad_json whygrad_notebook whygrad_keras whygrad_trace_file whygrad_ops)
file(GLOB samples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/samples/*.py ${PROJECT_SOURCE_DIR}/samples/*.json)
whygrad_embed(whygrad_session sample_files ${PROJECT_SOURCE_DIR}/samples ${samples})
whygrad_favour_build_time(whygrad_session)

add_subdirectory(overlay)
add_subdirectory(cli)
if(WHYGRAD_GUI)
  add_subdirectory(gui)
endif()
