# Installs the docs, and the manual page and completions that the command prints.

install(FILES README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

set(generated ${PROJECT_BINARY_DIR}/manual)
install(FILES ${generated}/man RENAME cairn.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
set(data ${CMAKE_INSTALL_DATADIR})
install(FILES ${generated}/bash RENAME cairn DESTINATION ${data}/bash-completion/completions)
install(FILES ${generated}/zsh RENAME _cairn DESTINATION ${data}/zsh/vendor-completions)
install(FILES ${generated}/fish RENAME cairn.fish DESTINATION ${data}/fish/vendor_completions.d)
