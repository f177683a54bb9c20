/* LLVM's settings for Hexagon: the target, the back end's options and the passes. */
#ifndef TRIHEX_CODEGEN_H
#define TRIHEX_CODEGEN_H

#include "lowering/support/compilation.h"

#include <llvm-c/TargetMachine.h>

#define HEXAGON_TRIPLE "hexagon-unknown-none-elf"

LLVMTargetMachineRef codegen_machine(const struct options *options);
bool codegen_optimise(struct compilation *compilation, LLVMModuleRef module,
                      LLVMTargetMachineRef machine, bool schedules_loops);

#endif
