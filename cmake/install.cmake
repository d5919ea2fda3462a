# `cmake --install`, and the packages that `cpack` makes of the same files.
include(GNUInstallDirs)

# It finds its modules in ../lib/pairqual, whatever the system calls its other folders.
pairqual_keep_library_path(pairqual)
install(TARGETS pairqual DESTINATION bin)
if(PAIRQUAL_LIBRARIES)
  set_target_properties(pairqual PROPERTIES INSTALL_RPATH [[$ORIGIN/../lib/pairqual]])
  install(DIRECTORY "${PAIRQUAL_LIBRARIES}/shipped/" DESTINATION lib/pairqual)
  install(DIRECTORY "${PAIRQUAL_LIBRARIES}/licences/" DESTINATION "${CMAKE_INSTALL_DOCDIR}/third-party")
endif()

install(FILES packaging/completion.bash RENAME pairqual
        DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install(DIRECTORY ci recipes schemas DESTINATION "${CMAKE_INSTALL_DATADIR}/pairqual"
        USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(FILES README.md DESTINATION "${CMAKE_INSTALL_DOCDIR}" OPTIONAL)
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}" RENAME copyright)

# The man page is made of the program's help while installing, so no build has to run the program.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  install(CODE [[message(WARNING "No man page: it needs CMAKE_CROSSCOMPILING_EMULATOR")]])
else()
  configure_file(cmake/install_man_page.cmake.in install_man_page.cmake @ONLY)
  install(SCRIPT "${PROJECT_BINARY_DIR}/install_man_page.cmake")
endif()

set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The pairqual maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "test RDMA devices pair by pair")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Runs verified transfers over a directed matrix of device pairs, and names the
path, device or host that fails, with evidence.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, libfabric1")
if(PAIRQUAL_LIBRARIES)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_FILE_NAME pairqual-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  string(REPLACE x86_64 amd64 architecture ${CMAKE_SYSTEM_PROCESSOR})
  string(REPLACE aarch64 arm64 CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${architecture})
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28)")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ibverbs-providers, librdmacm1, openmpi-bin | mpich")
else()
  set(CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # libibverbs loads its providers at run time, and without them finds no device.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS ibverbs-providers)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openmpi-bin | mpich")
endif()
include(CPack)
