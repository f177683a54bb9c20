# A toolchain file that builds programs for `trihex sim`. For a board, use the vendor's instead.
find_program(TRIHEX trihex REQUIRED)
execute_process(COMMAND "${TRIHEX}" --print-prefix OUTPUT_VARIABLE trihex_prefix
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

set(CMAKE_SYSTEM_NAME Generic)
find_program(CMAKE_C_COMPILER NAMES clang-22 clang REQUIRED)
set(CMAKE_C_COMPILER_TARGET hexagon-unknown-none-elf)
set(CMAKE_C_FLAGS_INIT "-mv73 -G0 -nostdlibinc")
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES "${trihex_prefix}/lib/trihex/sysroot/include")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_LINK_EXECUTABLE "\"${TRIHEX}\" image <OBJECTS> <LINK_LIBRARIES> --kind sim -o <TARGET>")
set(CMAKE_CROSSCOMPILING_EMULATOR "${TRIHEX}" sim)
