# One static library for each folder, and one program for each main.c.

# Defines tm_NAME from the C files in and below FOLDER, apart from main.c.
function(tidemark_library name folder)
    cmake_parse_arguments(arg "TOP_LEVEL_ONLY" "" "USES" ${ARGN})
    if(arg_TOP_LEVEL_ONLY)
        file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    else()
        file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    endif()
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    add_library(tm_${name} STATIC ${sources})
    target_link_libraries(tm_${name} PUBLIC ${arg_USES})
endfunction()

# Defines bin/PROGRAM from FOLDER/main.c and the library of that folder.
function(tidemark_program program folder)
    add_executable(${program} ${folder}/main.c)
    target_link_libraries(${program} PRIVATE tm_${folder})
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()
