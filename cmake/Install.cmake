# What `cmake --install` puts where. Each program is a component: reporter, collector and cli.

include(GNUInstallDirs)

# All that is installed, without the tests.
add_custom_target(programs)

function(tidemark_install_program program component)
    add_dependencies(programs ${program})
    install(TARGETS ${program} COMPONENT ${component})
    install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${program} RENAME copyright COMPONENT ${component})

    # Each program writes its own man page and completion, from its table of flags.
    if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
        return()
    endif()
    set(folder ${PROJECT_BINARY_DIR}/share)
    file(MAKE_DIRECTORY ${folder})
    add_custom_command(
        OUTPUT ${folder}/${program}.1 ${folder}/${program}
        COMMAND ${program} --describe=man > ${folder}/${program}.1
        COMMAND ${program} --describe=bash > ${folder}/${program}
        DEPENDS ${program}
        COMMENT "Writing the man page and completion of ${program}"
        VERBATIM)
    add_custom_target(${program}-manual ALL DEPENDS ${folder}/${program}.1 ${folder}/${program})
    add_dependencies(programs ${program}-manual)
    install(FILES ${folder}/${program}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${component})
    install(FILES ${folder}/${program} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
            COMPONENT ${component})
endfunction()

function(tidemark_install_service service)
    tidemark_install_program(tidemark-${service} ${service})
    install(FILES packaging/systemd/tidemark-${service}.sysusers DESTINATION lib/sysusers.d
            RENAME tidemark-${service}.conf COMPONENT ${service})
    configure_file(cmake/InstallService.cmake.in install-${service}.cmake @ONLY)
    install(SCRIPT ${PROJECT_BINARY_DIR}/install-${service}.cmake COMPONENT ${service})
endfunction()

tidemark_install_service(reporter)
install(FILES packaging/systemd/tidemark-reporter-why.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/tidemark-reporter
        RENAME why.conf COMPONENT reporter)
if(NOT TIDEMARK_REPORTER_ONLY)
    tidemark_install_service(collector)
    install(FILES packaging/grafana/tidemark.json packaging/prometheus/scrape.yml
            DESTINATION ${CMAKE_INSTALL_DATADIR}/tidemark COMPONENT collector)
    install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tidemark-collector COMPONENT collector)
    install(FILES README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tidemark-collector COMPONENT collector OPTIONAL)
    tidemark_install_program(tidemark cli)
endif()
