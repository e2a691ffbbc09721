if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR
    "precog needs GCC 16 or later, not ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# Designated initialisers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# Debian's Abseil includes <ciso646>, whose #warning GCC prints even from a system header.
add_compile_options(-Wno-cpp)
# For every target, so that all can share one precompiled header. hiredis asks for the second.
add_compile_options(-fPIC -D_FILE_OFFSET_BITS=64)
# With -fPIC alone, GCC inlines no function that another library could replace.
add_compile_options(-fno-semantic-interposition)
# Assertions name their files by relative paths, so that programs hold no path of this machine.
add_compile_options(
  -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/= -fmacro-prefix-map=${PROJECT_BINARY_DIR}/=)
