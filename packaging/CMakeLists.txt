# The agent's own files, and the .deb that CPack makes of the components `agent` and `debian`.
install(FILES precog.service precog-proxy.service DESTINATION lib/systemd/system)
install(FILES precog.toml proxy.toml DESTINATION ${CMAKE_INSTALL_DATADIR}/precog)
install(FILES ${PROJECT_BINARY_DIR}/precog.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ../README.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)

# `cmake --install` leaves these out, so it never writes outside its prefix or over a configuration.
install(FILES precog.toml proxy.toml DESTINATION /etc/precog COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES debian/copyright TYPE DOC COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES ../CHANGELOG.md TYPE DOC COMPONENT debian EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS
  ${PROJECT_BINARY_DIR} precog agent /
  ${PROJECT_BINARY_DIR} precog debian /)
set(CPACK_STRIP_FILES ON)
# Whatever the umask of whoever builds it.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "The precog authors")
# Whoever builds it is its maintainer, if they have told Debian's tools who they are.
if(DEFINED ENV{DEBFULLNAME} AND DEFINED ENV{DEBEMAIL})
  set(CPACK_PACKAGE_CONTACT "$ENV{DEBFULLNAME} <$ENV{DEBEMAIL}>")
endif()
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tells Redis clients to stop sending before any timeout fires")
set(CPACK_PACKAGE_DESCRIPTION "\
A sidecar that watches Redis and Valkey shards, works out which are about to
fail their callers, and tells those callers over gRPC.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
