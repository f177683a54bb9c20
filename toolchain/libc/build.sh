#!/bin/sh
# Builds the sysroot from the source of newlib 3.3 or 4.5, unless DESTINATION exists:
#
#     include/
#     lib/libc.a       the part of the C library that needs no heap
#     lib/libm.a       with no errno and no writable data
#     lib/v68/libm.a   the same, for cores that multiply doubles in hardware
#
# The first two libraries are scalar v66 code, which every board runs.
#
#     build.sh NEWLIB_SOURCE LLVM_BIN DESTINATION V66_FLAGS V68_FLAGS
set -eu
export LC_ALL=C

here=$(cd "$(dirname "$0")" && pwd)
source=$(realpath "$1")
llvm=$2
v66=$4
v68=$5
mkdir -p "$(dirname "$3")"
destination=$(realpath "$3")

exec 9>"$destination.lock"
flock 9
[ ! -d "$destination" ] || exit 0
echo "Building newlib, once."
work=$(mktemp -d "$destination.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
cd "$work"

mkdir -p source objects result/lib/v68
if [ -d "$source" ]; then
    cp -R "$source/newlib" "$source/COPYING.NEWLIB" source
else
    tar -xf "$source" -C source --strip-components=1 --wildcards '*/newlib/lib[cm]' '*/COPYING.NEWLIB'
fi
libc=../source/newlib/libc
libm=../source/newlib/libm
cd objects
cp -R $libc/include ../source/COPYING.NEWLIB ../result
cp "$here/newlib.h" ../result/include
{
    echo '#include <newlib.h>'
    cat $libc/include/machine/ieeefp.h
} >../result/include/machine/ieeefp.h

compile() {
    xargs -n 16 -P "$(nproc)" "$llvm/clang" --target=hexagon-unknown-none-elf -std=gnu11 -O2 -G0 \
        -fPIC -fvisibility=hidden -fno-builtin -ffunction-sections -fdata-sections -fno-ident -w \
        -nostdlibinc -isystem ../result/include -idirafter $libc/include \
        -D_COMPILING_NEWLIB -D_LIBC -c "$@"
}

compile_libc() {
    compile $v66 -include "$here/no_heap.h" "$@"
}

archive() {
    "$llvm/llvm-ar" rcsD "../result/lib/$1" ./*.o
    rm ./*.o
}

build_libm() {
    # long double is double here, and its functions would only be more names for the same code.
    printf '%s\n' $libm/math/*.c $libm/common/*.c |
        grep -Ev '/([a-z0-9]+l|[es]l_.*|nexttowardf?|k_standard|s_lib_ver)\.c$' |
        compile $1 -fno-math-errno -ffp-contract=off -I$libm/common -D_IEEE_LIBM -DWANT_ERRNO=0 \
            -include "$here/no_errno.h"
    archive "$2"
}

sources() {
    folder=$1
    shift
    for name; do
        echo "$libc/$folder/$name.c"
    done
}

{
    sources ctype ctype_ isalnum isalpha isblank iscntrl isdigit islower isprint ispunct isspace \
        isupper isxdigit tolower toupper
    sources errno errno
    sources locale locale localeconv
    sources reent closer fstatr impure isattyr lseekr openr readr reent writer
    sources search bsearch qsort
    sources stdio fclose feof ferror fflush fgetc fgets fileno findfp fiprintf fprintf fputc fputs fread \
        fvwrite fwalk fwrite getc getchar makebuf perror printf putc putchar puts refill rget \
        snprintf sprintf stdio vfprintf vprintf vsnprintf vsprintf wbuf wsetup
    # In newlib 3, these are part of vfprintf.c.
    [ ! -e $libc/stdio/sprint_r.c ] || sources stdio sprint_r ssprint_r ssputs_r
    sources stdlib __atexit __call_atexit abs assert atexit atoi atol div exit labs llabs \
        mbtowc_r rand strtol strtoll strtoll_r strtoul strtoull strtoull_r wctomb_r
    sources string memchr memcmp memcpy memmove memset stpcpy strcat strchr strcmp strcpy strcspn \
        strerror strlcat strlcpy strlen strncat strncmp strncpy strnlen strpbrk strrchr strspn \
        strstr strtok strtok_r u_strerr
    sources syscalls sysclose syslseek sysopen sysread syswrite
    echo dtoa.c
} >../sources
cp "$here/dtoa.c" .
compile_libc <../sources
sources stdio vfprintf | compile_libc -DINTEGER_ONLY -o vfiprintf.o
sources stdio vfprintf | compile_libc -DSTRING_ONLY -o svfprintf.o
sources stdio vfprintf | compile_libc -DSTRING_ONLY -DINTEGER_ONLY -o svfiprintf.o
archive libc.a
build_libm "$v66" libm.a
build_libm "$v68" v68/libm.a
mv ../result "$destination"
