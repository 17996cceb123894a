find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Svg)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.hpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(whygrad_gui STATIC ${sources})
# Qt's headers cost more than the code, so the whole library is one unit.
set_target_properties(whygrad_gui PROPERTIES AUTOMOC ON UNITY_BUILD ${WHYGRAD_UNITY} UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(whygrad_gui PUBLIC whygrad_session Qt6::Widgets PRIVATE Qt6::Svg)
target_compile_definitions(whygrad_gui PUBLIC QT_NO_KEYWORDS)
whygrad_embed(whygrad_gui window_files ${CMAKE_CURRENT_SOURCE_DIR}
  ${CMAKE_CURRENT_SOURCE_DIR}/whygrad.svg ${CMAKE_CURRENT_SOURCE_DIR}/look/window.qss)

add_executable(whygrad-gui main.cpp)
target_link_libraries(whygrad-gui PRIVATE whygrad_allocator whygrad_gui)
whygrad_favour_build_time(whygrad_gui)
