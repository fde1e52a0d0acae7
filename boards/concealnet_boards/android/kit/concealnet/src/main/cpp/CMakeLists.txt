# Gradle builds this for Android. Run by hand, it builds the same library for a desktop JVM.
cmake_minimum_required(VERSION 3.18)
project(concealnet_jni C)

add_subdirectory(library)
add_library(concealnet_jni SHARED concealnet_jni.c)
target_link_libraries(concealnet_jni PRIVATE concealnet)

if(NOT ANDROID)
  find_package(JNI) # It also seeks AWT, which a headless JDK lacks and this does not need.
  target_include_directories(concealnet_jni PRIVATE ${JAVA_INCLUDE_PATH} ${JAVA_INCLUDE_PATH2})
endif()
if(UNIX AND NOT APPLE)
  # Phones with 16 KB pages refuse a library that is aligned to 4 KB, as NDKs before r28 make it.
  target_link_options(concealnet_jni PRIVATE -Wl,-z,max-page-size=16384 -Wl,-z,common-page-size=16384)
endif()
