/* What a C programmer would write without the library. It is compiled apart from its callers. */
#ifndef PLAIN_H
#define PLAIN_H

#include <alib.h>
#include <indexing_descr.h>

void plain_replicate_bytes(wvlong d, wvlong m, wvlong n, UCHAR *p, UCHAR *q);
void plain_replicate_floats(wvlong d, wvlong m, wvlong n, float *p, float *q);
void plain_replicate_doubles(wvlong d, wvlong m, wvlong n, double *p, double *q);

/* ix_descr_next, with no check of its arguments or for an empty array. */
bool_t plain_next(ix_descr_t *D, ix_index_t ix[], ix_pos_t *p);

#endif
