/* The parameters of the timing model, which are the plugin's options of the same names.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PLUGIN_MODEL_H
#define PLUGIN_MODEL_H

enum { LINE_BYTES = 128 };

/* Times are in cycles. */
struct model {
    double l2_bytes; /* zero leaves L2 out: every access hits */
    double vtcm_address, vtcm_bytes;
    double hvx_contexts;      /* zero is one for each thread */
    double miss;              /* what a vector access to an absent line adds */
    double latency;           /* from a request to its line's arrival */
    double fill;              /* between the requests of a prefetch */
    double ddr_line, l2_line; /* for each line, over all threads */
    double store_to_load, vector_to_scalar;
};

#endif
