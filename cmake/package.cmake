# find_package(precog) gives precog::client and, with the component `postgres`, precog::postgres.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/precog)

function(precog_export set)
  foreach(name ${ARGN})
    set_target_properties(precog_${name} PROPERTIES EXPORT_NAME ${name})
    target_compile_features(precog_${name} PUBLIC cxx_std_23)
    add_library(precog::${name} ALIAS precog_${name})
    install(TARGETS precog_${name} EXPORT ${set} COMPONENT library
            INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  endforeach()
  install(EXPORT ${set} NAMESPACE precog:: DESTINATION ${package_dir} COMPONENT library)
endfunction()

precog_export(precog-client
  cache client common gate mirror net proto redis routing store subscription verdict)
precog_export(precog-postgres postgres postgres_session)

install(DIRECTORY client/include/ client/gate/include/ client/postgres/include/
                  client/store/include/ net/include/ proto/include/ redis/include/
                  routing/include/ subscription/include/
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT library)

write_basic_package_version_file(precog-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/precog-config.cmake ${PROJECT_BINARY_DIR}/precog-config-version.cmake
        DESTINATION ${package_dir} COMPONENT library)
