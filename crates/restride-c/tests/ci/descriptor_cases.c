/*
 * Applies chains of descriptor operations from standard input, and prints what each one gives.
 *
 * A chain is `from_sizes`, operations, and `end`. Each is a name, a count, and that many numbers.
 */
#include <indexing_descr.h>
#include <inttypes.h>

#include "../c/check.h"

static void print_result(ix_descr_t *D) {
    CHECK(ix_descr_is_valid(D, TRUE));
    for (int axis = 0; axis < D->na; axis++) {
        printf("%" PRIu64 ":%" PRId64 " ", D->sz[axis], D->st[axis]);
    }
    printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n", D->bp,
           ix_descr_num_tuples(D), ix_descr_num_positions(D), ix_descr_min_pos(D),
           ix_descr_max_pos(D), ix_descr_positions_are_distinct(D, FALSE) ? "true" : "false");
}

/* The numbers are the axes, and then the indices. */
static void slice(ix_descr_t *D, size_t count, const uint64_t *numbers) {
    ix_axis_t axes[ix_descr_MAX_AXES];
    ix_index_t indices[ix_descr_MAX_AXES];
    for (size_t nth = 0; nth < count; nth++) {
        axes[nth] = numbers[nth];
        indices[nth] = numbers[count + nth];
    }
    ix_descr_slice(D, count, axes, indices);
}

#define IS(operation) (strcmp(name, operation) == 0)

int main(void) {
    ix_descr_t D = {0};
    char name[20];
    size_t count;
    uint64_t a[2 * ix_descr_MAX_AXES];
    while (scanf("%19s %zu", name, &count) == 2) {
        CHECK(count <= COUNT(a));
        for (size_t nth = 0; nth < count; nth++) {
            CHECK(scanf("%" SCNu64, a + nth) == 1);
        }
        if (IS("from_sizes")) D = ix_descr_from_sizes(count, a);
        else if (IS("crop")) ix_descr_crop(&D, a[0], a[1], a[2]);
        else if (IS("subsample")) ix_descr_subsample(&D, a[0], a[1]);
        else if (IS("flip")) ix_descr_flip(&D, a[0]);
        else if (IS("replicate")) ix_descr_replicate(&D, a[0], a[1]);
        else if (IS("swap_indices")) ix_descr_swap_indices(&D, a[0], a[1], a[2]);
        else if (IS("flip_indices")) ix_descr_flip_indices(&D, a[0], a[1]);
        else if (IS("slice")) slice(&D, count / 2, a);
        else if (IS("diagonal")) ix_descr_diagonal(&D, a[0], a[1]);
        else if (IS("chop")) ix_descr_chop(&D, a[0], a[1], a[2]);
        else if (IS("end")) print_result(&D);
        else CHECK(!"a known operation");
    }
    return 0;
}
