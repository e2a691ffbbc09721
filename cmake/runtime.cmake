# Programs from GCC 16 need a newer libstdc++ and libgcc_s than Debian 12 has, so they bring the
# compiler's own. These are not linked statically, because Debian's gRPC loads the shared libraries
# and a process must have only one of each. The loader takes the program's, and gRPC then uses them.
add_link_options(LINKER:--enable-new-dtags)

# Programs in the build tree find the compiler's libraries through a folder of links. The
# compiler's own folder will not do, since it may hold other libraries that would hide Debian's.
set(CMAKE_BUILD_RPATH ${PROJECT_BINARY_DIR}/runtime)
file(MAKE_DIRECTORY ${CMAKE_BUILD_RPATH})
separate_arguments(compiler_arguments UNIX_COMMAND "${CMAKE_CXX_COMPILER_ARG1}")
foreach(name libstdc++.so libgcc_s.so.1 libasan.so libtsan.so libubsan.so)
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} ${compiler_arguments} -print-file-name=${name}
    OUTPUT_VARIABLE library OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  # GCC repeats the bare name of a library that it does not have.
  if(IS_ABSOLUTE "${library}")
    file(REAL_PATH ${library} library)
    string(REGEX MATCH "[^/]+\\.so\\.[0-9]+" soname ${library})
    file(CREATE_LINK ${library} ${CMAKE_BUILD_RPATH}/${soname} SYMBOLIC)
  endif()
endforeach()

# Installed programs find stripped copies by a path from themselves.
set(runtime_dir lib/precog)
file(RELATIVE_PATH runtime_from_programs
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_PREFIX}/${runtime_dir})
set(CMAKE_INSTALL_RPATH $ORIGIN/${runtime_from_programs})
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/stripped)
foreach(soname libstdc++.so.6 libgcc_s.so.1)
  set(stripped ${PROJECT_BINARY_DIR}/stripped/${soname})
  execute_process(COMMAND ${CMAKE_STRIP} --strip-unneeded -o ${stripped} ${CMAKE_BUILD_RPATH}/${soname}
                  COMMAND_ERROR_IS_FATAL ANY)
  install(FILES ${stripped} DESTINATION ${runtime_dir})
endforeach()
