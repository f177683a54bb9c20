# cmake -B build --toolchain simulator.cmake && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.21)
project(app C)

find_package(trihex 0.1 REQUIRED)
trihex_add_library(kernels BOARD v73
    KERNELS softmax=../cases/softmax/kernel.ttir gelu=../cases/gelu/kernel.ttir)

add_executable(app main.c)
target_link_libraries(app PRIVATE kernels)

enable_testing()
add_test(NAME app COMMAND app)
set_tests_properties(app PROPERTIES PASS_REGULAR_EXPRESSION "= 0\\.500")
