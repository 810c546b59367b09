# Compiles schema/ and web/ into the tables that common/base/embedded.h declares.

if(TIDEMARK_UPLOT_DIR)
    get_filename_component(uplot_dir ${TIDEMARK_UPLOT_DIR} ABSOLUTE)
    if(NOT EXISTS ${uplot_dir}/uPlot.iife.min.js OR NOT EXISTS ${uplot_dir}/uPlot.min.css)
        message(FATAL_ERROR "TIDEMARK_UPLOT_DIR must hold uPlot.iife.min.js and uPlot.min.css: ${uplot_dir}")
    endif()
else()
    find_program(NPM npm)
    if(NOT NPM)
        message(FATAL_ERROR "The pages need uPlot. Install npm, or set TIDEMARK_UPLOT_DIR to uPlot's dist folder.")
    endif()
    # Installed apart from the checkout's node_modules, where --omit=dev would remove the test tools.
    set(npm_dir ${PROJECT_BINARY_DIR}/npm)
    set(uplot_dir ${npm_dir}/node_modules/uplot/dist)
    configure_file(package.json ${npm_dir}/package.json COPYONLY)
    configure_file(package-lock.json ${npm_dir}/package-lock.json COPYONLY)
    add_custom_command(
        OUTPUT ${uplot_dir}/uPlot.iife.min.js ${uplot_dir}/uPlot.min.css
        COMMAND ${NPM} ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
        COMMAND ${CMAKE_COMMAND} -E touch_nocreate ${uplot_dir}/uPlot.iife.min.js ${uplot_dir}/uPlot.min.css
        WORKING_DIRECTORY ${npm_dir}
        DEPENDS ${npm_dir}/package-lock.json
        COMMENT "Fetching uPlot with npm"
        VERBATIM)
endif()

# Defines tm_embedded_FOLDER from the files in FOLDER, and from any further entries given as PATH=FILE.
function(tidemark_embed folder)
    set(root ${PROJECT_SOURCE_DIR}/${folder})
    file(GLOB_RECURSE entries CONFIGURE_DEPENDS RELATIVE ${root} ${root}/*)
    list(FILTER entries EXCLUDE REGEX "(^|/)\\.|~$|\\.md$|\\.d\\.ts$")
    list(TRANSFORM entries REPLACE "^(.+)$" "\\1=${root}/\\1")
    list(APPEND entries ${ARGN})
    list(TRANSFORM entries REPLACE "^[^=]+=(.+)$" "\\1" OUTPUT_VARIABLE files)

    set(script ${PROJECT_SOURCE_DIR}/cmake/WriteEmbedded.cmake)
    set(output ${PROJECT_BINARY_DIR}/embedded_${folder}.c)
    add_custom_command(
        OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -DTABLE=tm_embedded_${folder} "-DENTRIES=${entries}" -DOUTPUT=${output} -P ${script}
        DEPENDS ${files} ${script}
        COMMENT "Embedding ${folder}/"
        VERBATIM)
    add_library(tm_embedded_${folder} STATIC ${output})
endfunction()

tidemark_embed(schema)
tidemark_embed(web vendor/uPlot.iife.min.js=${uplot_dir}/uPlot.iife.min.js
               vendor/uPlot.min.css=${uplot_dir}/uPlot.min.css)
