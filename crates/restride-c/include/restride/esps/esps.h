/*
 * Pointer tables with the interface of ESPS marginal indexing, from restride.
 *
 * An item's type is the one that `typ` names, followed by `lvl` stars. Cast a result to that type
 * with `rk` more stars, and index it as a[i][j][k].
 *
 * A fault prints "function: cause" on standard error and exits with status 1. The rank is checked
 * first, then the level, the type, the dimensions and the allocation.
 */
#ifndef RESTRIDE_ESPS_H
#define RESTRIDE_ESPS_H

/* Programs for this interface count on these. */
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DOUBLE 1       /* double */
#define FLOAT 2        /* float */
#define LONG 3         /* long */
#define SHORT 4        /* short */
#define CHAR 5         /* char */
#define CODED 7        /* short */
#define BYTE 8         /* char */
#define DOUBLE_CPLX 11 /* double_cplx */
#define FLOAT_CPLX 12  /* float_cplx */
#define LONG_CPLX 13   /* long_cplx */
#define SHORT_CPLX 14  /* short_cplx */
#define BYTE_CPLX 15   /* byte_cplx */

typedef struct { double real, imag; } double_cplx;
typedef struct { float real, imag; } float_cplx;
typedef struct { long real, imag; } long_cplx;
typedef struct { short real, imag; } short_cplx;
typedef struct { signed char real, imag; } byte_cplx;

/*
 * Indexes the items at `arr`, last index fastest, with the sizes dim[0] to dim[rk - 1]. Each of the
 * rk - 1 levels of pointers is a calloc block. At rank 1 the result is `arr`. A size may be 0.
 */
char *marg_index(char *arr, int rk, long *dim, int typ, int lvl);

/* marg_index over new items, which are all zero bytes. */
char *arr_alloc(int rk, long *dim, int typ, int lvl);

/*
 * Frees the first `rk` blocks of a result, outermost first. With the rank that made it, the last of
 * them is the items, even if they were the caller's. Pass rk - 1 and lvl + 1 to keep the items.
 * Each block is found through entry 0 of the one before, so leave those entries as they were.
 */
void arr_free(char *arr, int rk, int typ, int lvl);

#ifdef __cplusplus
}
#endif

#endif
