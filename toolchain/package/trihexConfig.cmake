# find_package(trihex) gives the imported command trihex::trihex, and:
#
#     trihex_add_library(NAME KERNELS [SYMBOL=]FILE... [BOARD board] [MATH mode] [OPTIONS option...])
#
# NAME is a static library to link with. Its users can include "NAME.h".
if(NOT TARGET trihex::trihex)
    get_filename_component(trihex_command "${CMAKE_CURRENT_LIST_DIR}/../../../bin/trihex" ABSOLUTE)
    add_executable(trihex::trihex IMPORTED GLOBAL)
    set_target_properties(trihex::trihex PROPERTIES IMPORTED_LOCATION "${trihex_command}")
    unset(trihex_command)
endif()

function(trihex_add_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "BOARD;MATH" "KERNELS;OPTIONS")
    if(NOT arg_KERNELS OR arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "trihex_add_library(${name}) takes KERNELS, and BOARD, MATH or OPTIONS")
    endif()

    set(files)
    foreach(kernel IN LISTS arg_KERNELS)
        string(REGEX REPLACE "^[A-Za-z_][A-Za-z0-9_]*=(.*)" "\\1" file "${kernel}")
        get_filename_component(file "${file}" ABSOLUTE)
        list(APPEND files "${file}")
    endforeach()
    if(arg_BOARD)
        list(APPEND arg_OPTIONS --board "${arg_BOARD}")
        if(arg_BOARD MATCHES "[./]")
            get_filename_component(file "${arg_BOARD}" ABSOLUTE)
            list(APPEND files "${file}")
        endif()
    endif()
    if(arg_MATH)
        list(APPEND arg_OPTIONS --math "${arg_MATH}")
    endif()

    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.trihex")
    set(library "${folder}/lib${name}.a")
    file(MAKE_DIRECTORY "${folder}")
    add_custom_command(OUTPUT "${library}" "${folder}/${name}.h"
        COMMAND trihex::trihex image ${arg_KERNELS} ${arg_OPTIONS} --kind lib -o "${library}"
            --header "${folder}/${name}.h"
        DEPENDS ${files} trihex::trihex
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
        VERBATIM)
    add_custom_target(${name}_build DEPENDS "${library}")
    add_library(${name} STATIC IMPORTED GLOBAL)
    set_target_properties(${name} PROPERTIES
        IMPORTED_LOCATION "${library}" INTERFACE_INCLUDE_DIRECTORIES "${folder}")
    add_dependencies(${name} ${name}_build)
endfunction()
