#include <esps/esps.h>

#include "check.h"

static const struct {
    int code;
    size_t size;
} types[] = {
    {DOUBLE, sizeof(double)},         {FLOAT, sizeof(float)},
    {LONG, sizeof(long)},             {SHORT, sizeof(short)},
    {CHAR, sizeof(char)},             {CODED, sizeof(short)},
    {BYTE, sizeof(char)},             {DOUBLE_CPLX, sizeof(double_cplx)},
    {FLOAT_CPLX, sizeof(float_cplx)}, {LONG_CPLX, sizeof(long_cplx)},
    {SHORT_CPLX, sizeof(short_cplx)}, {BYTE_CPLX, sizeof(byte_cplx)},
};

/* Checks that the rows under `table` follow one another from `next`, and returns their end. */
static char *follow(char *table, int rank, const long *dim, size_t size, char *next) {
    if (rank == 1) {
        CHECK(table == next);
        return next + dim[0] * size;
    }
    for (long index = 0; index < dim[0]; index++) {
        next = follow(((char **)table)[index], rank - 1, dim + 1, size, next);
    }
    return next;
}

static void index_and_free(int rank, long *dim, int type, int level, size_t size) {
    size_t bytes = size;
    for (int axis = 0; axis < rank; axis++) {
        bytes *= dim[axis];
    }

    /* The items are kept. A leak checker sees a level that is missed. */
    char *items = malloc(bytes + 1);
    char *table = marg_index(items, rank, dim, type, level);
    CHECK(follow(table, rank, dim, size, items) == items + bytes);
    arr_free(table, rank - 1, type, level + 1);
    memset(items, 1, bytes + 1);

    /* The caller's items go with the table. */
    arr_free(marg_index(items, rank, dim, type, level), rank, type, level);

    table = items = arr_alloc(rank, dim, type, level);
    for (int axis = 1; axis < rank; axis++) {
        items = *(char **)items;
    }
    follow(table, rank, dim, size, items);
    for (size_t byte = 0; byte < bytes; byte++) {
        CHECK(items[byte] == 0);
    }
    arr_free(table, rank, type, level);
}

int main(void) {
    long dim[70] = {2, 3, 5, 4};
    for (size_t nth = 0; nth < COUNT(types); nth++) {
        for (int rank = 1; rank <= 4; rank++) {
            for (int level = 0; level < 3; level++) {
                size_t size = level == 0 ? types[nth].size : sizeof(char *);
                index_and_free(rank, dim, types[nth].code, level, size);
            }
        }
    }
    for (int zeros = 1; zeros < 16; zeros++) {
        long some_zero[4];
        for (int axis = 0; axis < 4; axis++) {
            some_zero[axis] = zeros >> axis & 1 ? 0 : dim[axis];
        }
        index_and_free(4, some_zero, FLOAT, 0, sizeof(float));
    }
    for (size_t axis = 4; axis < COUNT(dim); axis++) {
        dim[axis] = 1;
    }
    index_and_free(COUNT(dim), dim, SHORT, 0, sizeof(short));

    static float_cplx block[30];
    float_cplx ***a = (float_cplx ***)marg_index((char *)block, 3, dim, FLOAT_CPLX, 0);
    a[1][2][3].imag = 8;
    CHECK(block[28].imag == 8);
    arr_free((char *)a, 2, FLOAT_CPLX, 1);

    CHECK(marg_index((char *)block, 1, NULL, CHAR, 0) == (char *)block);
    arr_free((char *)block, 0, CHAR, 0);
    arr_free(NULL, 3, CHAR, 0);
    return 0;
}
