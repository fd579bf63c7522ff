#include "plain.h"

#define DEFINE_REPLICATION(name, type)                                              \
    void name(wvlong d, wvlong m, wvlong n, type *restrict p, type *restrict q) {   \
        if (d == 0) {                                                               \
            for (wvlong r = 0; r < n; r++)                                          \
                for (wvlong i = 0; i < m; i++) q[r * m + i] = p[i];                 \
        } else if (d > 0) {                                                         \
            for (wvlong r = 0; r < d; r++)                                          \
                for (wvlong i = 0; i < m; i++)                                      \
                    for (wvlong k = 0; k < n; k++) q[(r * m + i) * n + k] = p[i];   \
        } else {                                                                    \
            for (wvlong i = 0; i < m; i++)                                          \
                for (wvlong r = 0; r < -d; r++)                                     \
                    for (wvlong k = 0; k < n; k++)                                  \
                        q[(i * -d + r) * n + k] = p[i * n + k];                     \
        }                                                                           \
    }

DEFINE_REPLICATION(plain_replicate_bytes, UCHAR)
DEFINE_REPLICATION(plain_replicate_floats, float)
DEFINE_REPLICATION(plain_replicate_doubles, double)

bool_t plain_next(ix_descr_t *D, ix_index_t ix[], ix_pos_t *p) {
    for (int axis = D->na - 1; axis >= 0; axis--) {
        if ((ix_size_t)ix[axis] + 1 < D->sz[axis]) {
            ix[axis]++;
            if (p) *p += D->st[axis];
            return FALSE;
        }
        if (p) *p -= ix[axis] * D->st[axis];
        ix[axis] = 0;
    }
    return TRUE;
}
