# The toolchain of scripts/package. PAIRQUAL_LIBRARIES is a folder from scripts/package.d/libraries.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PAIRQUAL_LIBRARIES)
file(GLOB compiler "${PAIRQUAL_LIBRARIES}/tools/bin/*-conda-linux-gnu-g++")
string(REGEX MATCH "([a-z0-9_]+)-conda-linux-gnu-g\\+\\+$" _ "${compiler}")
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${CMAKE_MATCH_1})
set(triplet ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
file(REAL_PATH "${PAIRQUAL_LIBRARIES}/tools" tools)
set(CMAKE_C_COMPILER "${tools}/bin/${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu-gcc")
set(CMAKE_CXX_COMPILER "${tools}/bin/${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu-g++")

set(CMAKE_FIND_ROOT_PATH "${PAIRQUAL_LIBRARIES}")
set(CMAKE_LIBRARY_ARCHITECTURE ${triplet})
list(APPEND CMAKE_PREFIX_PATH /usr /usr/lib/${triplet}/cmake)
list(APPEND CMAKE_LIBRARY_PATH /usr/lib/${triplet})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_LIBDIR} "${PAIRQUAL_LIBRARIES}/usr/lib/${triplet}/pkgconfig")
set(ENV{PKG_CONFIG_PATH} "")
set(ENV{PKG_CONFIG_SYSROOT_DIR} "${PAIRQUAL_LIBRARIES}")

# With the kernel's headers of Debian 12. Those that come with glibc 2.28 lack much of RDMA's netlink.
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES "${PAIRQUAL_LIBRARIES}/usr/include"
                                           "${PAIRQUAL_LIBRARIES}/usr/include/${triplet}")

# Debian's static libraries are built for programs that can be loaded at any address.
set(CMAKE_C_FLAGS_INIT "-fPIE -fstack-protector-strong")
set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT}")
# conda-forge's own specs would have every program look for libraries in the compiler's folder.
file(GLOB specs "${tools}/lib/gcc/*/*/builtin.specs")
set(CMAKE_MODULE_LINKER_FLAGS_INIT
    "-specs=${specs} -static-libstdc++ -static-libgcc -Wl,-z,relro,--enable-new-dtags")
set(CMAKE_EXE_LINKER_FLAGS_INIT "${CMAKE_MODULE_LINKER_FLAGS_INIT} -pie -pthread")

cmake_host_system_information(RESULT host QUERY OS_PLATFORM)
if(host STREQUAL CMAKE_SYSTEM_PROCESSOR)
  set(CMAKE_CROSSCOMPILING_EMULATOR env)
else()
  set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${CMAKE_SYSTEM_PROCESSOR}-static -L
      "${tools}/${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu/sysroot")
endif()
