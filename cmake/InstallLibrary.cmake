# Installs libgcnback with its header, a pkg-config file and a CMake package. They find each other
# by relative paths, so the whole can be moved, as a wheel is.
if(SKBUILD)
  set(CMAKE_INSTALL_BINDIR gcnback/lib)
  set(CMAKE_INSTALL_LIBDIR gcnback/lib)
  set(CMAKE_INSTALL_INCLUDEDIR gcnback/include)
  if(NOT WIN32)
    set(run_path " -Wl,-rpath,\${libdir}") # No loader looks in a Python package by itself.
  endif()
else()
  set_target_properties(gcnback PROPERTIES SOVERSION 1) # It takes a link, which a wheel cannot hold.
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/gcnback)
install(TARGETS gcnback EXPORT gcnback INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES src/gcnback/include/gcnback.h TYPE INCLUDE)
install(EXPORT gcnback NAMESPACE gcnback:: FILE gcnbackConfig.cmake DESTINATION ${package})
# The interface only grows, so any later release serves.
write_basic_package_version_file(gcnbackConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/gcnbackConfigVersion.cmake DESTINATION ${package})

file(RELATIVE_PATH to_headers
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/gcnback.pc.in gcnback.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gcnback.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
