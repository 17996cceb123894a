cmake_minimum_required(VERSION 3.25)
project(whygrad VERSION 0.1.0 DESCRIPTION "Gradient-flow debugger and visualizer" LANGUAGES CXX)

option(WHYGRAD_GUI "Build the Qt window" ON)
option(WHYGRAD_TESTS "Build the tests" ON)
option(WHYGRAD_UNITY "Compile each folder as one unit, which makes a cold build several times shorter" ON)
option(WHYGRAD_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(WHYGRAD_WERROR "Treat warnings as errors" OFF)

include(cmake/toolchain.cmake)
include(cmake/targets.cmake)
include(cmake/embed.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_subdirectory(engine)
add_subdirectory(importers)
add_subdirectory(viz)
add_subdirectory(app)
include(cmake/install.cmake)

if(WHYGRAD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
