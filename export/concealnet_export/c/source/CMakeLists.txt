cmake_minimum_required(VERSION 3.16)
project(concealnet C)

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(concealnet ${sources})
target_include_directories(concealnet PUBLIC include)
set_target_properties(concealnet PROPERTIES C_STANDARD 99 POSITION_INDEPENDENT_CODE ON WINDOWS_EXPORT_ALL_SYMBOLS ON)
if(NOT MSVC)
  # Also in a debug build of the app: unoptimised, the kernels are too slow for a call.
  target_compile_options(concealnet PRIVATE -O2)
  target_link_libraries(concealnet PUBLIC m)
endif()
