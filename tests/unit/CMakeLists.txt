# Every test_*.c is a cmocka program named by its path: common/test_labels.c is test_common_labels.
# It links the library of the folder that it mirrors, and the other C files here, which are fixtures.

pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
link_libraries(PkgConfig::cmocka)
add_compile_definitions(TIDEMARK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Tests need no optimising, and their build time counts.
add_compile_options(-O0)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
set(fixtures ${tests})
list(FILTER tests INCLUDE REGEX "(^|/)test_[^/]+$")
list(FILTER fixtures EXCLUDE REGEX "(^|/)test_[^/]+$")

add_library(tm_fixtures STATIC ${fixtures})
target_include_directories(tm_fixtures PRIVATE $<TARGET_PROPERTY:tm_cli,INTERFACE_INCLUDE_DIRECTORIES>)

add_custom_target(unit_tests)
foreach(source IN LISTS tests)
    string(REGEX REPLACE "test_([^/]+)\\.c$" "\\1" name ${source})
    string(REPLACE "/" "_" name test_${name})
    set(library tm_cli)
    if(source MATCHES "^(collector/)?([^/]+)/")
        if(TARGET tm_${CMAKE_MATCH_2})
            set(library tm_${CMAKE_MATCH_2})
        endif()
    endif()
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE tm_fixtures ${library} PkgConfig::cmocka)
    add_dependencies(unit_tests ${name})
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()

# This one counts the calls.
target_link_options(test_collector_detect_cost PRIVATE LINKER:--wrap=labels_get,--wrap=reader_query)
