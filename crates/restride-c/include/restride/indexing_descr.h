/*
 * Array descriptors with the interface of Jorge Stolfi's ix_descr_* functions, from restride.
 *
 * A descriptor maps index tuples to positions and holds no data. Every tuple below has one value
 * for each of the descriptor's axes. A broken precondition prints "function: cause" on standard
 * error and exits with status 1. So does a test that fails when its `die` is TRUE.
 */
#ifndef indexing_descr_H
#define indexing_descr_H

#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ix_descr_MAX_AXES 6

typedef uint8_t ix_dim_t;    /* A number of axes. */
typedef uint8_t ix_axis_t;   /* The number of one axis, from 0. */
typedef uint64_t ix_size_t;  /* The size of an axis. */
typedef uint64_t ix_pos_t;   /* A position in the storage. */
typedef uint64_t ix_count_t; /* A number of tuples or positions. */
typedef int64_t ix_index_t;  /* An index along an axis. */
typedef int64_t ix_step_t;   /* What an index of 1 adds to a position. */

#if defined(FALSE) && defined(TRUE)
typedef int bool_t; /* Another header has taken the two names. */
#else
typedef enum { FALSE = 0, TRUE = 1 } bool_t;
#endif

typedef enum { NEG = -1, ZER = 0, POS = 1 } sign_t;

typedef enum {
    ix_order_L = 0, /* The last index is fastest. */
    ix_order_F = 1  /* The first index is fastest. */
} ix_order_t;

/* Tuple ix is at position bp + ix[0] * st[0] + ... + ix[na - 1] * st[na - 1]. */
typedef struct ix_descr_t {
    ix_dim_t na;
    ix_size_t sz[ix_descr_MAX_AXES];
    ix_step_t st[ix_descr_MAX_AXES];
    ix_pos_t bp;
} ix_descr_t;

/* ---- Making descriptors. Axes from na on get size 1 and step 0. ---- */

/* Stores the fields as they are, valid or not. */
ix_descr_t ix_descr_make(ix_dim_t na, const ix_size_t sz[], const ix_step_t st[], ix_pos_t bp);

/* Fills the positions from 0 with no gaps, last index fastest. */
ix_descr_t ix_descr_from_sizes(ix_dim_t na, const ix_size_t sz[]);

/* ---- Tuples ---- */

/* The position of ix. Its bounds are not checked. */
ix_pos_t ix_descr_position(ix_descr_t *D, const ix_index_t ix[]);

/* Whether each index is from 0 to its size less 1. */
bool_t ix_descr_indices_are_valid(ix_descr_t *D, const ix_index_t ix[]);

/* These copy the second tuple to the first. */
void ix_descr_indices_assign(ix_descr_t *D, ix_index_t ix[], const ix_index_t val[]);
void ix_descr_sizes_assign(ix_descr_t *D, ix_size_t sza[], const ix_size_t szb[]);
void ix_descr_steps_assign(ix_descr_t *D, ix_step_t sta[], const ix_step_t stb[]);

/* Makes every index val. */
void ix_descr_indices_fill(ix_descr_t *D, ix_index_t ix[], ix_index_t val);

/* Adds inc to ix. */
void ix_descr_indices_shift(ix_descr_t *D, ix_index_t ix[], const ix_index_t inc[]);

/* These store zeros, or each size less 1. They return FALSE for an empty array. */
bool_t ix_descr_indices_first(ix_descr_t *D, ix_index_t ix[]);
bool_t ix_descr_indices_last(ix_descr_t *D, ix_index_t ix[]);

/* These keep the smaller, or the larger, of each pair in sza, and tell whether it changed. */
bool_t ix_descr_sizes_shrink(ix_descr_t *D, ix_size_t sza[], const ix_size_t szb[]);
bool_t ix_descr_sizes_expand(ix_descr_t *D, ix_size_t sza[], const ix_size_t szb[]);

/* ---- Questions ---- */

/* The sizes of the longest and the shortest axis. With no axes they are 0 and 2^40. */
ix_size_t ix_descr_max_size(ix_descr_t *D);
ix_size_t ix_descr_min_size(ix_descr_t *D);

/* Whether some size is 0. */
bool_t ix_descr_is_empty(ix_descr_t *D);

/* The product of the sizes, which must be below 2^64. */
ix_count_t ix_descr_num_tuples(ix_descr_t *D);

/*
 * The number of different positions. It is an error if axes overlap irregularly in more than 2^22
 * tuples that span more than 2^28 positions.
 */
ix_count_t ix_descr_num_positions(ix_descr_t *D);

/* The lowest and the highest position, or 0 for an empty array. */
ix_pos_t ix_descr_min_pos(ix_descr_t *D);
ix_pos_t ix_descr_max_pos(ix_descr_t *D);

/* Whether the two have the same axes and sizes. */
bool_t ix_descr_same_size(ix_descr_t *A, ix_descr_t *B, bool_t die);

/* Whether the two have as many axes, and none of A's is longer than B's. */
bool_t ix_descr_contained(ix_descr_t *A, ix_descr_t *B, bool_t die);

/*
 * Whether D has at most six axes, every size and position is from 0 to 2^63 - 1, an axis of size 1
 * has step 0, and an empty array has base 0 and all steps 0.
 */
bool_t ix_descr_is_valid(ix_descr_t *D, bool_t die);

/*
 * Whether tuples that share a position differ only along axes of step 0. The answer is exact, so
 * many long axes with unrelated steps can take very long.
 */
bool_t ix_descr_positions_are_distinct(ix_descr_t *D, bool_t die);

/* ---- Operations. Each rewrites D in place and leaves it valid. ---- */

/* Keeps `keep` indices of axis i, after the first `skip`. They must lie within the axis. */
void ix_descr_crop(ix_descr_t *D, ix_axis_t i, ix_size_t skip, ix_size_t keep);

/* Keeps indices 0, stride, 2 * stride, ... of axis i. The stride is at least 1. */
void ix_descr_subsample(ix_descr_t *D, ix_axis_t i, ix_size_t stride);

/* Reverses axis i. */
void ix_descr_flip(ix_descr_t *D, ix_axis_t i);

/* Gives axis i, of size 1, a size of 1 or more, with every index on the same element. */
void ix_descr_replicate(ix_descr_t *D, ix_axis_t i, ix_size_t size);

/* Exchanges the n axes from i with the n axes from j. The blocks are the same or apart. */
void ix_descr_swap_indices(ix_descr_t *D, ix_axis_t i, ix_axis_t j, ix_dim_t n);

/* Puts axes i to j, both included, in reverse order. Nothing changes if i >= j. */
void ix_descr_flip_indices(ix_descr_t *D, ix_axis_t i, ix_axis_t j);

/*
 * Fixes the n increasing axes in ax at the n indices in ix, and drops those axes. A null ax means
 * the first n.
 */
void ix_descr_slice(ix_descr_t *D, ix_dim_t n, const ix_axis_t ax[], const ix_index_t ix[]);

/*
 * Turns axis i into a diagonal: new[r, s] = old[r, r + s] on axes i and j. The size of i must be
 * from 1 to that of j, which then counts the whole diagonals.
 */
void ix_descr_diagonal(ix_descr_t *D, ix_axis_t i, ix_axis_t j);

/* Cuts axis i into whole pieces of length `stride`, and stacks them along j, an axis of size 1. */
void ix_descr_chop(ix_descr_t *D, ix_axis_t i, ix_size_t stride, ix_axis_t j);

/* ---- Walking ---- */

/*
 * These move ix one tuple on or back, last index fastest, and *p with it unless p is NULL. They
 * return TRUE when they wrap round to the other end, and always for an empty array:
 *
 *     if (ix_descr_indices_first(D, ix)) {
 *         ix_pos_t p = ix_descr_position(D, ix);
 *         do { use(data[p]); } while (!ix_descr_next(D, ix, &p));
 *     }
 */
bool_t ix_descr_next(ix_descr_t *D, ix_index_t ix[], ix_pos_t *p);
bool_t ix_descr_prev(ix_descr_t *D, ix_index_t ix[], ix_pos_t *p);

/*
 * Most steps stay on the last axis, and are less work than a call into a shared library. So the two
 * are also macros, which take such steps in place and evaluate each argument once.
 */
#define ix_descr_next(...) restride_private_step(1, __VA_ARGS__)
#define ix_descr_prev(...) restride_private_step(-1, __VA_ARGS__)

static inline bool_t restride_private_step(int change, ix_descr_t *D, ix_index_t ix[],
                                           ix_pos_t *p) {
    if (D && ix && D->na >= 1 && D->na <= ix_descr_MAX_AXES) {
        int last = D->na - 1;
        const ix_size_t *sz = D->sz;
        ix_size_t moved = (ix_size_t)ix[last] + (ix_size_t)change;
        /* A loop would be slower at telling that no axis is empty. */
        if (moved < sz[last] && (last < 1 || sz[0]) && (last < 2 || sz[1]) && (last < 3 || sz[2]) &&
            (last < 4 || sz[3]) && (last < 5 || sz[4])) {
            ix[last] = (ix_index_t)moved;
            if (p) *p += (ix_pos_t)D->st[last] * (ix_pos_t)change;
            return (bool_t)0;
        }
    }
    return change > 0 ? (ix_descr_next)(D, ix, p) : (ix_descr_prev)(D, ix, p);
}

/* NEG if ix_descr_next reaches ixa before ixb, POS if after, and ZER if they are equal. */
sign_t ix_descr_compare(ix_descr_t *D, const ix_index_t ixa[], const ix_index_t ixb[]);

/* Receives a tuple and its three positions, and returns TRUE to stop the walk. */
typedef bool_t ix_index_pos3_op_t(const ix_index_t ix[], ix_pos_t pA, ix_pos_t pB, ix_pos_t pC);
typedef ix_index_pos3_op_t ix_descr_op_t;

/*
 * Calls op for each tuple that all three descriptors have, from the last if `reverse`, and tells
 * whether op stopped the walk. They need the same number of axes. A null one sets no limit, and its
 * position is 0. With three null ones there is no tuple.
 */
bool_t ix_descr_enum(ix_descr_op_t *op, ix_order_t ixor, bool_t reverse, ix_descr_t *A,
                     ix_descr_t *B, ix_descr_t *C);

/* ---- Printing ---- */

/*
 * Writes the lines "axes = ", "base = ", "step = " and "size = ", each between pre and suf, which
 * are "" and "\n" if NULL. Axes of size 1 at the end are left out. Each step and size takes at
 * least wd columns, where wd is at most 65535.
 */
void ix_descr_print_descr(FILE *wr, const char *pre, ix_descr_t *D, int32_t wd, const char *suf);

#ifdef __cplusplus
}
#endif

#endif
