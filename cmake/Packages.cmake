# `cpack` builds a Debian package and a tarball of what `cmake --install` would install.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The Cairn developers")
set(CPACK_PACKAGE_DESCRIPTION "A command and a C++ library for call stacks, traces, crash reports
and calling conventions, on x86 and RISC-V.")
set(CPACK_PACKAGE_FILE_NAME cairn-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps sees only what is linked. These are what a user of the static library must link,
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libisal-dev, liblzma-dev, libzstd-dev")
# and these are run or loaded when a command needs them.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, libclang-dev, libdebuginfod1")

include(CPack)
