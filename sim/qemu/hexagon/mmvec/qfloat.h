/*
 * HVX floating point as Hexagon v68 to v75 compute it, and those instructions
 * of later cores that take no qfloat.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef HEXAGON_QFLOAT_H
#define HEXAGON_QFLOAT_H

/*
 * Each function is one instruction on whole 128-byte registers. The
 * destination may be one of the sources.
 */
#define QFLOAT_BINARY(name) \
    void qfloat_##name(void *d, const void *u, const void *v)
#define QFLOAT_UNARY(name) void qfloat_##name(void *d, const void *u)
#define QFLOAT_NOT_CALLED(...) g_assert_not_reached()

QFLOAT_BINARY(vadd_sf);
QFLOAT_BINARY(vadd_qf32);
QFLOAT_BINARY(vadd_qf32_mix);
QFLOAT_BINARY(vsub_sf);
QFLOAT_BINARY(vsub_qf32);
QFLOAT_BINARY(vsub_qf32_mix);
QFLOAT_BINARY(vadd_hf);
QFLOAT_BINARY(vadd_qf16);
QFLOAT_BINARY(vadd_qf16_mix);
QFLOAT_BINARY(vsub_hf);
QFLOAT_BINARY(vsub_qf16);
QFLOAT_BINARY(vsub_qf16_mix);
QFLOAT_BINARY(vmpy_qf32_sf);
QFLOAT_BINARY(vmpy_qf32);
QFLOAT_BINARY(vmpy_qf16_hf);
QFLOAT_BINARY(vmpy_qf16);
QFLOAT_BINARY(vmpy_qf16_mix_hf);
QFLOAT_BINARY(vmpy_qf32_hf);
QFLOAT_BINARY(vmpy_qf32_qf16);
QFLOAT_BINARY(vmpy_qf32_mix_hf);
QFLOAT_BINARY(vmax_sf);
QFLOAT_BINARY(vmin_sf);
QFLOAT_BINARY(vmax_hf);
QFLOAT_BINARY(vmin_hf);
QFLOAT_UNARY(vconv_sf_qf32);
QFLOAT_UNARY(vconv_hf_qf16);
QFLOAT_UNARY(vconv_hf_qf32);
QFLOAT_UNARY(vconv_sf_w);
QFLOAT_UNARY(vconv_hf_h);
QFLOAT_UNARY(vconv_w_sf);
QFLOAT_UNARY(vconv_h_hf);
QFLOAT_UNARY(vconv_h_hf_rnd);

/* These write a 16-byte predicate. */
QFLOAT_BINARY(gt_sf);
QFLOAT_BINARY(gt_hf);
QFLOAT_BINARY(gt_bf);
QFLOAT_BINARY(eq_sf);
QFLOAT_BINARY(eq_hf);

/* Set from v81 on, where comparisons, vmax and vmin know NaN. */
extern bool qfloat_knows_nan;

#endif
