/* Which operands and results of LLVM's calls are qfloats. An intrinsic's syntax tells; a statement
 * of assembly carries a mark. */
#ifndef TRIHEX_LLVM_QFLOAT_QFLOAT_OPERANDS_H
#define TRIHEX_LLVM_QFLOAT_QFLOAT_OPERANDS_H

#include "lowering/target/machine.h"

#include <glib.h>
#include <llvm-c/Core.h>

enum qfloat_type { NOT_QFLOAT, QF32, QF16 };

struct qfloat_format {
    const char *suffix, *ieee_suffix;
    const char *to_ieee, *multiply; /* intrinsics; the second takes two IEEE values */
    uint32_t ones;                  /* a word of IEEE 1.0 */
};
extern const struct qfloat_format qfloat_formats[];

/* `operand` is a character of the syntax: 'd' for the result, or a digit. */
enum qfloat_type qfloat_in_syntax(const struct opcode *opcode, char operand);

const struct opcode *opcode_called(LLVMValueRef value); /* null unless it calls an HVX intrinsic */
bool calls_opcode(LLVMValueRef value, const char *name);
bool converts_to_ieee(LLVMValueRef value); /* of the same width */
bool is_assembly(LLVMValueRef value);
bool is_marked_assembly(LLVMValueRef value);
bool is_register_pair(LLVMValueRef value);

enum qfloat_type
qfloat_result(LLVMValueRef value); /* also of half a pair, or one of many outputs */
enum qfloat_type qfloat_operand(LLVMValueRef user, unsigned index);
enum qfloat_type qfloat_output(LLVMValueRef assembly, unsigned index);

/* Each string has a digit, an enum qfloat_type, for each output or argument. */
void mark_qfloat_assembly(LLVMValueRef assembly, const char *outputs, const char *arguments);
/* Takes an operand for a qfloat if the text has it with such a suffix anywhere. */
void mark_from_text(LLVMValueRef assembly);
char *assembly_text(LLVMValueRef assembly);
GStrv assembly_constraints(LLVMValueRef assembly);
bool is_output_constraint(const char *constraint); /* that gives a result and takes no argument */

/* Changes the call to the form of its instruction that takes qfloat only where `left` and `right`
 * say. Returns false if the architecture has none. */
bool change_qfloat_form(LLVMValueRef call, bool left, bool right, int arch);

GPtrArray *instructions_of(LLVMValueRef function);
LLVMValueRef build_opcode(LLVMBuilderRef builder, const char *name, LLVMValueRef a, LLVMValueRef b);
/* With side effects, so that LLVM neither moves it nor merges two. */
LLVMValueRef build_assembly(LLVMBuilderRef builder, LLVMTypeRef result, const char *text,
                            const char *constraints, LLVMValueRef *arguments, unsigned count);

#endif
