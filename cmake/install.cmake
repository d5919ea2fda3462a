# `cmake --install`, and the Debian package that `cpack` makes of the same files.
include(GNUInstallDirs)

# An MPI from a module or a vendor's folder must still be found once the program is installed.
# Linking with that path at once keeps CMake from padding it with an empty entry, which means ".".
set_target_properties(pairqual PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS pairqual)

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
  install(CODE "set(program [[$<TARGET_FILE:pairqual>]])")
  install(SCRIPT "${PROJECT_BINARY_DIR}/install_man_page.cmake")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The pairqual maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "test RDMA devices pair by pair")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Runs verified transfers over a directed matrix of device pairs, and names the
path, device or host that fails, with evidence.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libibverbs loads its providers at run time, and without them finds no device.
set(CPACK_DEBIAN_PACKAGE_DEPENDS ibverbs-providers)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS bash-completion)
include(CPack)
