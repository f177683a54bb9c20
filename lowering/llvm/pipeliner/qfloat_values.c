/* Finds the values of a loop that are extended qfloats. Only vmerge may copy one, and the loop's
 * assembly must say which of its operands they are; see lowering/llvm/qfloat/qfloat.h. */
#include "lowering/llvm/pipeliner/body.h"

static bool is_copy(const struct ddg_node *node)
{
    return g_str_equal(node->opcode.name, "copy");
}

static void set_type(struct asm_operand operand, enum qfloat_type type)
{
    if (type)
        operand.low->qfloat = type;
    if (type && operand.high)
        operand.high->qfloat = type;
}

/* Returns whether either changed. */
static bool share_type(struct vreg *a, struct vreg *b)
{
    bool differ = a->qfloat != b->qfloat;
    a->qfloat = b->qfloat = MAX(a->qfloat, b->qfloat);
    return differ;
}

static bool has_type(struct asm_operand operand, enum qfloat_type type)
{
    return (!operand.low || operand.low->qfloat == type) &&
           (!operand.high || operand.high->qfloat == type);
}

static bool keeps_types(const struct ddg_node *node)
{
    for (int i = 0; i < node->operand_count; i++)
        if (!has_type(node->operands[i], qfloat_in_syntax(&node->opcode, (char)('0' + i))))
            return false;
    return has_type(node->result, qfloat_in_syntax(&node->opcode, 'd'));
}

bool find_qfloat_values(struct loop_body *body)
{
    if (!features_of(body->source->compilation->options.arch)->has_extended_qfloat)
        return true;
    EACH_NODE (node, body) {
        set_type(node->result, qfloat_in_syntax(&node->opcode, 'd'));
        for (int i = 0; i < node->operand_count; i++)
            set_type(node->operands[i], qfloat_in_syntax(&node->opcode, (char)('0' + i)));
    }
    for (bool is_changed = true; is_changed;) {
        is_changed = false;
        EACH_VALUE (value, body) {
            if (value->next_iteration)
                is_changed |= share_type(value, value->next_iteration);
            if (value->node && is_copy(value->node))
                is_changed |= share_type(value, value->node->operands[0].low);
        }
    }
    EACH_NODE (node, body) {
        if (is_copy(node))
            node->opcode = copy_opcode(node->result.low);
        else if (!keeps_types(node))
            return bail_out(body, "it moves a qfloat");
    }
    return true;
}
