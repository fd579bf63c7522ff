/* Each fault of a classic function prints its one line and exits with status 1. */
#define _POSIX_C_SOURCE 200809L

#include <alib.h>
#include <esps/esps.h>
#include <indexing_descr.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define BIG(bits) (1L << (bits))

/* Runs the call in a child. The line must be the name of the function, ": " and the cause. */
#define DIES(call, cause)             \
    do {                              \
        if (start_child()) {          \
            call;                     \
            _exit(0);                 \
        }                             \
        expect_death(#call, cause);   \
    } while (0)

static int errors[2];

static int start_child(void) {
    CHECK(pipe(errors) == 0);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        dup2(errors[1], STDERR_FILENO);
    }
    close(errors[1]);
    return child == 0;
}

static void expect_death(const char *call, const char *cause) {
    char text[400] = "", expected[400];
    FILE *stream = fdopen(errors[0], "r");
    size_t length = fread(text, 1, sizeof text - 1, stream);
    fclose(stream);
    int status;
    CHECK(wait(&status) > 0);
    sprintf(expected, "%.*s: %s\n", (int)strcspn(call, "("), call, cause);
    if (length == 0 || strcmp(text, expected) != 0 || !WIFEXITED(status) || WEXITSTATUS(status) != 1) {
        fprintf(stderr, "%s\n  expected %s  printed  %s\n  wait status %d\n", call, expected, text, status);
        abort();
    }
}

static void esps(void) {
    const char *overflow = "unable to allocate storage: the product of the dimensions overflows";
    long dim[] = {2, 3}, negative[] = {2, -3}, vast[] = {BIG(58), 1}, wraps[] = {BIG(32), BIG(32)};
    char items[6];
    DIES(marg_index(items, 0, dim, 0, -1), "rank < 1");
    DIES(marg_index(items, 2, dim, 0, -1), "level < 0");
    DIES(marg_index(items, 2, vast, 6, 0), "unrecognized type");
    DIES(marg_index(items, 1, dim, 16, 1), "unrecognized type");
    DIES(marg_index(items, 2, vast, CHAR, 0), "unable to allocate storage");
    DIES(marg_index(items, 2, wraps, CHAR, 0), overflow);
    DIES(marg_index(items, 2, negative, CHAR, 0), "dim[1] is negative: -3");
    DIES(marg_index(items, 2, NULL, CHAR, 0), "dim is a null pointer");
    DIES(marg_index(NULL, 2, dim, CHAR, 0), "arr is a null pointer");
    DIES(arr_alloc(0, dim, 0, -1), "rank < 1");
    DIES(arr_alloc(2, dim, 0, -1), "level < 0");
    DIES(arr_alloc(2, vast, 9, 0), "unrecognized type");
    DIES(arr_alloc(1, vast, CHAR, 0), "unable to allocate storage");
    DIES(arr_alloc(2, wraps, CHAR, 0), overflow);
    DIES(arr_alloc(2, negative, CHAR, 0), "dim[1] is negative: -3");
    DIES(arr_alloc(1, NULL, CHAR, 0), "dim is a null pointer");
    DIES(arr_free(NULL, -1, 0, -1), "rank < 0");
    DIES(arr_free(NULL, 0, 0, -1), "level < 0");
    DIES(arr_free(NULL, 0, 0, 0), "unrecognized type");
}

static void alib(void) {
    double items[4] = {0};
    DIES(alibRepArrayd(0, -1, 2, items, items), "m is negative: -1");
    DIES(alibRepArrayd(0, 1, -2, items, items), "n is negative: -2");
    DIES(alibRepArrayd(0, 1, 2, NULL, items), "p is a null pointer");
    DIES(alibRepArrayd(0, 1, 2, items, NULL), "q is a null pointer");
    DIES(alibRepArrayd(0, 3, INT64_MAX, items, items),
         "the number of items in shape [9223372036854775807, 3] overflows the limit of "
         "9223372036854775807");
    DIES(alibIndexd(-1, 0, 1, items), "n is negative: -1");
    DIES(alibIndexd(1, 0, 1, NULL), "out is a null pointer");
    DIES(alibPrintArrayd(1, 1, -4, 1, items, NULL), "p is negative: -4");
    DIES(alibPrintArrayd(1, 1, 1, 1, NULL, NULL), "array is a null pointer");
    DIES(alibPrintArrayd(1, 1, 1, BIG(61), items, NULL),
         "2305843009213693952 items of 8 bytes overflow the address space");
}

static bool_t go_on(const ix_index_t ix[], ix_pos_t pA, ix_pos_t pB, ix_pos_t pC) {
    (void)ix, (void)pA, (void)pB, (void)pC;
    return FALSE;
}

static void descriptor_operations(void) {
    ix_descr_t D = ix_descr_from_sizes(3, (ix_size_t[]){4, 3, 1});
    ix_index_t ix[] = {0, 3, -1};
    DIES(ix_descr_flip(NULL, 0), "the descriptor is a null pointer");
    DIES(ix_descr_flip(&D, 3), "axis 3 is out of range for rank 3");
    DIES(ix_descr_crop(&D, 0, 2, UINT64_MAX),
         "cannot skip 2 and keep 18446744073709551615 of axis 0, which has size 4");
    DIES(ix_descr_subsample(&D, 1, 0), "the stride of axis 1 is 0");
    DIES(ix_descr_replicate(&D, 0, 2), "axis 0 must have size 1, not 4");
    DIES(ix_descr_replicate(&D, 2, 0), "the new size of axis 2 is 0");
    DIES(ix_descr_swap_indices(&D, 2, 2, 2), "2 axes from axis 2 are out of range for rank 3");
    DIES(ix_descr_swap_indices(&D, 0, 1, 2), "the blocks of 2 axes from axis 0 and from axis 1 overlap");
    DIES(ix_descr_flip_indices(&D, 3, 0), "axis 3 is out of range for rank 3");
    DIES(ix_descr_slice(&D, 2, NULL, ix), "index 3 is out of range for axis 1 of size 3");
    DIES(ix_descr_slice(&D, 3, NULL, ix), "ix[2] is negative: -1");
    DIES(ix_descr_slice(&D, 2, (ix_axis_t[]){1, 0}, ix), "axes [1, 0] must increase");
    DIES(ix_descr_diagonal(&D, 1, 1), "both axes are 1");
    DIES(ix_descr_diagonal(&D, 0, 1), "size 4 of axis 0 must be from 1 to 3, the size of axis 1");
    DIES(ix_descr_chop(&D, 0, 3, 2), "size 4 of axis 0 is no multiple of 3");
    DIES(ix_descr_chop(&D, 0, 0, 2), "the pieces of axis 0 have length 0");
    DIES(ix_descr_chop(&D, 0, 2, 1), "axis 1 must have size 1, not 3");
    DIES(ix_descr_chop(&D, 2, 1, 2), "both axes are 2");
}

static void descriptor_questions(void) {
    const ix_size_t sizes[7] = {2, 3}, huge[] = {BIG(32), BIG(32)};
    const ix_step_t steps[7] = {1, 1};
    ix_index_t ix[7] = {0};
    ix_descr_t D = ix_descr_make(2, sizes, steps, 0), vector = ix_descr_from_sizes(1, sizes);
    DIES(ix_descr_make(7, sizes, steps, 0), "7 axes are more than the limit of 6");
    DIES(ix_descr_from_sizes(7, sizes), "7 axes are more than the limit of 6");
    DIES(ix_descr_from_sizes(1, NULL), "sz is a null pointer");
    DIES(ix_descr_from_sizes(2, huge),
         "the number of items in shape [4294967296, 4294967296] overflows the limit of "
         "9223372036854775807");
    DIES(ix_descr_next(NULL, ix, NULL), "the descriptor is a null pointer");
    DIES(ix_descr_next(&D, NULL, NULL), "ix is a null pointer");
    DIES(ix_descr_prev(&D, NULL, NULL), "ix is a null pointer");
    DIES(ix_descr_position(&D, NULL), "ix is a null pointer");
    DIES(ix_descr_compare(&D, ix, NULL), "ixb is a null pointer");
    DIES(ix_descr_indices_first(&D, NULL), "ix is a null pointer");
    DIES(ix_descr_indices_assign(&D, NULL, ix), "the first tuple is a null pointer");
    DIES(ix_descr_indices_shift(&D, ix, NULL), "the second tuple is a null pointer");
    DIES(ix_descr_same_size(&D, &vector, TRUE), "shapes [2, 3] and [2] differ");
    DIES(ix_descr_contained(&D, &vector, TRUE), "shape [2, 3] is not inside [2]");
    DIES(ix_descr_positions_are_distinct(&D, TRUE),
         "shape [2, 3] with steps [1, 1] reaches a position twice");
    DIES(ix_descr_enum(go_on, ix_order_L, FALSE, &D, NULL, &vector), "the ranks 2 and 1 differ");
    DIES(ix_descr_enum(go_on, 2, FALSE, &D, NULL, NULL), "order 2 is neither ix_order_L nor ix_order_F");
    DIES(ix_descr_enum(NULL, ix_order_L, FALSE, &D, NULL, NULL), "op is a null pointer");
    DIES(ix_descr_print_descr(NULL, NULL, &D, 0, NULL), "wr is a null pointer");
    DIES(ix_descr_print_descr(stdout, NULL, &D, 65536, NULL), "width 65536 is more than the limit of 65535");

    D.st[1] = -1;
    DIES(ix_descr_is_valid(&D, TRUE), "shape [2, 3] with steps [1, -1] from base 0 reaches position -2");
    DIES(ix_descr_flip(&D, 0), "shape [2, 3] with steps [1, -1] from base 0 reaches position -2");
    D.sz[1] = 1;
    DIES(ix_descr_is_valid(&D, TRUE), "axis 1 has size 1, so its step must be 0, not -1");
    D.sz[1] = 0;
    DIES(ix_descr_is_valid(&D, TRUE),
         "an empty layout must have base 0 and steps 0, not base 0 and steps [1, -1]");
    D.na = 200;
    DIES(ix_descr_is_valid(&D, TRUE), "200 axes are more than the limit of 6");
    DIES(ix_descr_next(&D, ix, NULL), "200 axes are more than the limit of 6");

    D = ix_descr_make(2, huge, (ix_step_t[]){0, 0}, 0);
    DIES(ix_descr_num_tuples(&D), "the number of tuples in shape [4294967296, 4294967296] overflows 64 bits");
    D = ix_descr_make(3, (ix_size_t[]){9000, 9000, 9000}, (ix_step_t[]){1000003, 1000033, 1700021}, 0);
    DIES(ix_descr_num_positions(&D),
         "shape [9000, 9000, 9000] with steps [1000003, 1000033, 1700021] may overlap in more than "
         "4194304 tuples over more than 268435456 positions");
}

int main(void) {
    esps();
    alib();
    descriptor_operations();
    descriptor_questions();
    return 0;
}
