# Installs the docs, and the manual page and completions that the command prints.

install(FILES README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

function(cairn_generated kind name folder)
  set(file ${PROJECT_BINARY_DIR}/generated/${kind}/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/${kind})
  add_custom_command(OUTPUT ${file} COMMAND cairn_command generate ${kind} > ${file}
                     DEPENDS cairn_command VERBATIM)
  add_custom_target(cairn_generated_${kind} ALL DEPENDS ${file})
  install(FILES ${file} DESTINATION ${folder})
endfunction()

cairn_generated(man cairn.1 ${CMAKE_INSTALL_MANDIR}/man1)
cairn_generated(bash cairn ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
cairn_generated(zsh _cairn ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
cairn_generated(fish cairn.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
