/* Keeps the hidden bits of extended qfloat, which only a qfloat instruction passes on. From v79 on,
 * a qfloat that is copied, shuffled, selected or stored is ruined, and LLVM does not know that.
 *
 * So these steps take any IR in which a qfloat and the IEEE value that it converts to may stand for
 * each other. They serve kernels and the runtime alike:
 *
 *   1. keep_qfloat_direct converts wherever the IR itself would move a qfloat.
 *   2. find_ruined_qfloat checks the object, since the register allocator adds moves of its own.
 *   3. If there is one, enclose_qfloat gives a slower form, in which LLVM sees only IEEE values. */
#ifndef TRIHEX_LLVM_QFLOAT_QFLOAT_H
#define TRIHEX_LLVM_QFLOAT_QFLOAT_H

#include <glib.h>
#include <llvm-c/Core.h>
#include <stdbool.h>

bool uses_qfloat(LLVMModuleRef module);

/* Returns null, or why the module cannot be made safe. */
char *keep_qfloat_direct(LLVMModuleRef module, int arch);

/* Returns null, or where an instruction of this ELF file takes a qfloat that may not have come
 * straight from a qfloat instruction. */
char *find_ruined_qfloat(GBytes *object);

/* Requires that keep_qfloat_direct has run. */
void enclose_qfloat(LLVMModuleRef module);

#endif
