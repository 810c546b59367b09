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

# A browser takes longer over 80 small files than over drawing a page, so they are served as one script and one sheet.
find_program(ESBUILD esbuild REQUIRED)
set(web_dir ${PROJECT_SOURCE_DIR}/web)
set(bundle_dir ${PROJECT_BINARY_DIR}/web)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web_dir}/*.js ${web_dir}/*.css)
add_custom_command(
    OUTPUT ${bundle_dir}/app.js ${bundle_dir}/app.css
    COMMAND ${ESBUILD} app.js app.css --bundle --minify --format=esm --log-level=warning --outdir=${bundle_dir}
    WORKING_DIRECTORY ${web_dir}
    DEPENDS ${web_sources}
    COMMENT "Bundling web/"
    VERBATIM)

# Defines tm_embedded_FOLDER from entries given as PATH=FILE.
function(tidemark_embed folder)
    set(entries ${ARGN})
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

set(schema_dir ${PROJECT_SOURCE_DIR}/schema)
file(GLOB schema_entries CONFIGURE_DEPENDS RELATIVE ${schema_dir} ${schema_dir}/*.sql ${schema_dir}/*.json)
list(TRANSFORM schema_entries REPLACE "^(.+)$" "\\1=${schema_dir}/\\1")
tidemark_embed(schema ${schema_entries})
tidemark_embed(web app.css=${bundle_dir}/app.css app.js=${bundle_dir}/app.js
               icon.svg=${web_dir}/icon.svg index.html=${web_dir}/index.html
               vendor/uPlot.iife.min.js=${uplot_dir}/uPlot.iife.min.js vendor/uPlot.min.css=${uplot_dir}/uPlot.min.css)
