# What `cmake --install`, `cpack` and `pip` put where.

if(SKBUILD)
  install(TARGETS whygrad DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
  return()
endif()

include(GNUInstallDirs)
set(data ${CMAKE_INSTALL_DATADIR})

function(whygrad_install_manual_page page component)
  cmake_path(GET page FILENAME name)
  set(packed ${PROJECT_BINARY_DIR}/${name}.gz)
  add_custom_command(OUTPUT ${packed} DEPENDS ${page} VERBATIM
    COMMAND gzip -9 --no-name --stdout ${PROJECT_SOURCE_DIR}/${page} > ${packed})
  add_custom_target(${component}_manual_page ALL DEPENDS ${packed})
  install(FILES ${packed} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${component})
endfunction()

install(TARGETS whygrad COMPONENT command)
whygrad_install_manual_page(app/cli/whygrad.1 command)
install(FILES app/cli/completion.bash DESTINATION ${data}/bash-completion/completions RENAME whygrad
        COMPONENT command)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT command)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT command)

# Debian's folder for modules of the system's Python, which `import whygrad` needs and `whygrad run` does not.
install(DIRECTORY importers/python/whygrad DESTINATION lib/python3/dist-packages COMPONENT command
        PATTERN __pycache__ EXCLUDE)

if(WHYGRAD_GUI)
  install(TARGETS whygrad-gui COMPONENT window)
  whygrad_install_manual_page(app/gui/whygrad-gui.1 window)
  install(FILES app/gui/whygrad.xml DESTINATION ${data}/mime/packages COMPONENT window)
  install(FILES app/gui/whygrad.desktop DESTINATION ${data}/applications COMPONENT window)
  install(FILES app/gui/whygrad.svg DESTINATION ${data}/icons/hicolor/scalable/apps COMPONENT window)
endif()

# Two packages, so that a server needs no Qt.
set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "whygrad maintainers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_COMMAND_PACKAGE_NAME whygrad)
set(CPACK_DEBIAN_WINDOW_PACKAGE_NAME whygrad-gui)
set(CPACK_DEBIAN_COMMAND_DESCRIPTION "Says why a gradient is None, zero or NaN, and which line to change.")
set(CPACK_DEBIAN_WINDOW_DESCRIPTION "The window, which draws where a gradient stops.")
# These are loaded at run time, where dpkg-shlibdeps cannot see them.
set(CPACK_DEBIAN_COMMAND_PACKAGE_DEPENDS "libopenblas0, libpangocairo-1.0-0, fonts-dejavu-core")
get_property(loaded_later GLOBAL PROPERTY WHYGRAD_LOADED_LATER)
foreach(library IN LISTS loaded_later)
  # Their packages are named after their versions.
  execute_process(COMMAND dpkg-query --search ${library} OUTPUT_VARIABLE owner ERROR_QUIET)
  if(owner MATCHES "^([^:]+):")
    string(APPEND CPACK_DEBIAN_COMMAND_PACKAGE_DEPENDS ", ${CMAKE_MATCH_1}")
  endif()
endforeach()
set(CPACK_DEBIAN_COMMAND_PACKAGE_SUGGESTS "whygrad-gui, python3 (>= 3.10)")
set(CPACK_DEBIAN_WINDOW_PACKAGE_DEPENDS "whygrad (= ${PROJECT_VERSION}), qt6-qpa-plugins")
include(CPack)
