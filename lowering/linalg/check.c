/* Checks the operands, types and bodies of a node that is being read from linalg. */
#include "lowering/linalg/check.h"

#include "lowering/graph/flow.h"

static bool operand_is(const struct node *node, int index, enum type type)
{
    return index < node->operands.count && operand(node, index)->type == type;
}

static const char *argument_fault(const struct interface *interface, const struct node *node)
{
    if (node->value >= interface->argument_count)
        return "has an index past the end of 'trihex.arguments'";
    const struct argument *argument = &interface->arguments[node->value];
    enum type type = argument->is_pointer ? TYPE_I32 : argument->type;
    return node->operands.count == 0 && type_bytes(node->type) == type_bytes(type)
               ? NULL
               : "must give the argument's type, or i32 for a pointer";
}

static bool are_scalars_like(struct nodes nodes, int first, struct nodes like)
{
    for (int i = 0; i < like.count; i++)
        if (first + i >= nodes.count || nodes.at[first + i]->axes.count ||
            nodes.at[first + i]->type != like.at[i]->type)
            return false;
    return true;
}

static const char *access_fault(const struct node *node)
{
    if (node->operands.count < 3 || !operand_is(node, 0, TYPE_I32) || !operand_is(node, 1, TYPE_I1))
        return "takes an i32 address, an i1 mask and a value";
    if (node->op != OP_ATOMIC && node->operands.count > 3)
        return "takes three operands";
    if (node->op == OP_LOAD && !operand_is(node, 2, node->type))
        return "must give the type of its last operand";
    if (node->type == TYPE_I1 || operand_is(node, 2, TYPE_I1))
        return "cannot move i1, which is i8 in memory";
    if (node->op != OP_ATOMIC)
        return NULL;
    const struct block *body = node->bodies[0];
    struct nodes values = {node->operands.count - 2, node->operands.at + 2};
    struct nodes old = NODES((struct node *)node);
    return body->parameters.count == 1 + values.count && body->yields.count == 1 &&
                   are_scalars_like(body->parameters, 0, old) &&
                   are_scalars_like(body->parameters, 1, values) &&
                   are_scalars_like(body->yields, 0, old)
               ? NULL
               : "needs a body from the old element and the values to the new element";
}

static const char *combiner_fault(const struct node *node)
{
    const struct block *body = node->bodies[0];
    int count = node->operands.count;
    return count > 0 && body->parameters.count == 2 * count && body->yields.count == count &&
                   are_scalars_like(body->parameters, 0, node->operands) &&
                   are_scalars_like(body->parameters, count, node->operands) &&
                   are_scalars_like(body->yields, 0, node->operands)
               ? NULL
               : "needs a body that combines two elements of each operand into one";
}

static const char *map_fault(const struct node *node)
{
    const struct block *body = node->bodies[0];
    return body->parameters.count == node->operands.count &&
                   are_scalars_like(body->parameters, 0, node->operands) &&
                   are_scalars_like(body->yields, 0, body->yields)
               ? NULL
               : "needs a body from an element of each operand to scalars";
}

static const char *extract_fault(const struct node *node)
{
    bool is_right =
        operand_is(node, 0, node->type) && node->operands.count == 1 + operand(node, 0)->axes.count;
    for (int i = 1; i < node->operands.count; i++)
        is_right &= operand_is(node, i, TYPE_I32);
    return is_right ? NULL : "takes a source and an i32 index for each axis that it varies along";
}

static const char *dot_fault(const struct node *node)
{
    for (int i = 0; i < 2; i++) {
        enum type type = operand(node, i)->type;
        if (type_is_float(type) != type_is_float(node->type) || type == TYPE_I1)
            return "must be all of floats or all of integers";
    }
    return NULL;
}

static const char *print_fault(const struct node *node)
{
    bool is_right = node->operands.count == 0 || operand_is(node, 1, TYPE_I32);
    for (int i = 2; i < node->operands.count; i++)
        is_right &= operand_is(node, i, TYPE_I32) && operand(node, i)->op == OP_CONSTANT &&
                    operand(node, i)->value > 0;
    return is_right ? NULL : "takes nothing, or a value, its i32 position and constant sizes";
}

static const char *elementwise_fault(const struct node *node)
{
    bool is_arithmetic = node_is(node, IS_FLOAT_OP) || node->op == OP_MATH || node->op == OP_EXTERN;
    for (int i = -1; i < node->operands.count && is_arithmetic; i++) {
        enum type type = i < 0 ? node->type : operand(node, i)->type;
        if (type_is_float(type) && type_bits(type) < 32)
            return "must be on f32 or f64: narrower floats are only moved, selected and cast";
    }
    return NULL;
}

const char *linalg_pattern_fault(const struct interface *interface, const struct node *pattern)
{
    int count = pattern->operands.count;
    switch (pattern->op) {
    case OP_ARGUMENT:
        return argument_fault(interface, pattern);
    case OP_DATA:
    case OP_ROW_BEGIN:
    case OP_ROW_END:
    case OP_ROW_PART:
    case OP_PROGRAM_ID:
    case OP_NUM_PROGRAMS:
        return count == 0 && pattern->type == TYPE_I32 ? NULL : "takes nothing and gives an i32";
    case OP_ASSUME:
        return count == 1 && operand_is(pattern, 0, pattern->type) ? NULL : "must give its operand";
    case OP_EXTRACT:
        return extract_fault(pattern);
    case OP_LOAD:
    case OP_STORE:
    case OP_ATOMIC:
        return access_fault(pattern);
    case OP_DOT:
        return dot_fault(pattern);
    case OP_REDUCE:
    case OP_SCAN:
        return combiner_fault(pattern);
    case OP_MAP:
        return map_fault(pattern);
    case OP_ASSERT:
        return count == 1 && operand_is(pattern, 0, TYPE_I1) ? NULL : "takes one i1 condition";
    case OP_PRINT:
        return print_fault(pattern);
    default:
        return node_is(pattern, IS_ELEMENTWISE) || is_control_flow(pattern)
                   ? elementwise_fault(pattern)
                   : "cannot be read yet";
    }
}
