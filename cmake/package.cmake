# find_package(precog) gives precog::client and, with the component `postgres`, precog::postgres.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/precog)

# The package holds the targets under client/ and every target of ours that they link.
precog_targets_under(${PROJECT_SOURCE_DIR} own_targets)
precog_targets_under(${PROJECT_SOURCE_DIR}/client client_targets)
set(libraries "")
foreach(target ${client_targets})
  precog_link_closure(${target} linked)
  list(APPEND libraries ${linked})
endforeach()
list(REMOVE_DUPLICATES libraries)

# Everything that `cmake --install` copies. CPack takes a part of it.
add_custom_target(installed)
add_dependencies(installed precog precog-drill)

foreach(target ${libraries})
  if(NOT target IN_LIST own_targets)
    continue()
  endif()
  string(REGEX REPLACE "^precog_" "" name ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  add_library(precog::${name} ALIAS ${target})
  target_compile_features(${target} INTERFACE cxx_std_23)
  add_dependencies(installed ${target})

  # The targets that need libpq are exported apart, so that other programs need not have it.
  precog_link_closure(${target} linked)
  set(export_set precog-client)
  if(PkgConfig::libpq IN_LIST linked)
    set(export_set precog-postgres)
  endif()
  install(TARGETS ${target} EXPORT ${export_set} COMPONENT library
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

  get_target_property(folder ${target} SOURCE_DIR)
  if(EXISTS ${folder}/include)
    install(DIRECTORY ${folder}/include/ TYPE INCLUDE COMPONENT library)
  endif()
endforeach()

foreach(export_set precog-client precog-postgres)
  install(EXPORT ${export_set} NAMESPACE precog:: DESTINATION ${package_dir} COMPONENT library)
endforeach()

write_basic_package_version_file(precog-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/precog-config.cmake ${PROJECT_BINARY_DIR}/precog-config-version.cmake
        DESTINATION ${package_dir} COMPONENT library)
