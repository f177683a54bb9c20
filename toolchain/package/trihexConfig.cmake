# find_package(trihex) gives the imported command trihex::trihex, and:
#
#     trihex_add_library(NAME KERNELS [SYMBOL=]FILE... [BOARD board] [MATH mode] [OPTIONS option...])
#
# A FILE may be a folder of kernels. NAME is a static library to link with. Its users can include
# "NAME.h".
if(NOT TARGET trihex::trihex)
    get_filename_component(trihex_command "${CMAKE_CURRENT_LIST_DIR}/../../../bin/trihex" ABSOLUTE)
    add_executable(trihex::trihex IMPORTED GLOBAL)
    set_target_properties(trihex::trihex PROPERTIES IMPORTED_LOCATION "${trihex_command}")
    unset(trihex_command)
endif()

# Appends to `files` the path, or if it is a folder, the files under it that match the patterns.
# Each build looks at the folder again.
function(_trihex_depend_on path)
    get_filename_component(path "${path}" ABSOLUTE)
    if(IS_DIRECTORY "${path}")
        string(REGEX REPLACE "[][*?]" "[\\0]" folder "${path}")
        list(TRANSFORM ARGN PREPEND "${folder}/" OUTPUT_VARIABLE patterns)
        file(GLOB_RECURSE path FOLLOW_SYMLINKS CONFIGURE_DEPENDS ${patterns})
    endif()
    set(files ${files} ${path} PARENT_SCOPE)
endfunction()

function(trihex_add_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "BOARD;MATH" "KERNELS;OPTIONS")
    if(NOT arg_KERNELS OR arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "trihex_add_library(${name}) takes KERNELS, and BOARD, MATH or OPTIONS")
    endif()

    set(files)
    foreach(kernel IN LISTS arg_KERNELS)
        string(REGEX REPLACE "^[A-Za-z_][A-Za-z0-9_]*=(.*)" "\\1" file "${kernel}")
        _trihex_depend_on("${file}" "[!.]*.ttir")
    endforeach()
    set(follows_cases FALSE)
    foreach(option IN LISTS arg_OPTIONS)
        if(option MATCHES "^-")
            string(REGEX MATCH "^--cases" follows_cases "${option}")
            string(REGEX REPLACE "^-[^=]*=?" "" option "${option}")
        endif()
        if(follows_cases AND NOT option STREQUAL "")
            _trihex_depend_on("${option}" case.json "[!.]*.ttir" "[!.]*.mlir" "[!.]*.npy")
        endif()
    endforeach()
    if(arg_BOARD)
        list(APPEND arg_OPTIONS --board "${arg_BOARD}")
        if(arg_BOARD MATCHES "[./]")
            _trihex_depend_on("${arg_BOARD}")
        endif()
    endif()
    if(arg_MATH)
        list(APPEND arg_OPTIONS --math "${arg_MATH}")
    endif()

    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.trihex")
    set(library "${folder}/lib${name}.a")
    file(MAKE_DIRECTORY "${folder}")
    # A file that goes, or an old one that comes, leaves nothing newer than the library but this list.
    file(CONFIGURE OUTPUT "${folder}/inputs.txt" CONTENT "@files@" @ONLY)
    add_custom_command(OUTPUT "${library}" "${folder}/${name}.h"
        COMMAND trihex::trihex image ${arg_KERNELS} ${arg_OPTIONS} --kind lib -o "${library}"
            --header "${folder}/${name}.h"
        DEPENDS ${files} "${folder}/inputs.txt" trihex::trihex
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
        VERBATIM)
    add_custom_target(${name}_build DEPENDS "${library}")
    add_library(${name} STATIC IMPORTED GLOBAL)
    set_target_properties(${name} PROPERTIES
        IMPORTED_LOCATION "${library}" INTERFACE_INCLUDE_DIRECTORIES "${folder}")
    add_dependencies(${name} ${name}_build)
endfunction()
