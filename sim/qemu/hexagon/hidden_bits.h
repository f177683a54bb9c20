/*
 * Translation of the hidden bits that vector registers have from v79 on.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef HEXAGON_HIDDEN_BITS_H
#define HEXAGON_HIDDEN_BITS_H

#include "translate.h"

/* Translates ctx->insn, an HVX instruction, in place of its own generator. */
void gen_with_hidden_bits(DisasContext *ctx);

/* Goes with a move between the vectors at these offsets in the CPU's state. */
void gen_move_hidden_bits(intptr_t to, intptr_t from);

#endif
