/* What the copies of restride.h allocate, and what they do when they cannot. */
#include "counting.h"
#include "status.h"

enum { MOST_ITEMS = 3000 * 1000 };

static int from[MOST_ITEMS], to[MOST_ITEMS];

static void check_transposed(const int *items, size_t rows, size_t columns) {
    for (size_t at = 0; at < rows * columns; at++) {
        CHECK(items[at % columns * rows + at / columns] == (int)at);
    }
}

static void prepared_plans_allocate_nothing(size_t rows, size_t columns) {
    restride_layout *source = dense(LIST(rows, columns)), *turned = dense(LIST(columns, rows));
    restride_layout *channel = dense(LIST(rows));
    restride_plan *split, *merge;
    restride_plan *plan;
    restride_workspace *workspace;
    OK(restride_plan_to_channels(source, 1, channel, sizeof(int), 1, &split));
    OK(restride_plan_from_channels(channel, source, 1, sizeof(int), 1, &merge));
    OK(restride_layout_transpose(source));
    OK(restride_plan_new(source, turned, sizeof(int), 1, &plan));
    OK(restride_workspace_new(&workspace));
    OK(restride_plan_prepare(plan, workspace));
    OK(restride_plan_prepare(split, workspace));
    OK(restride_plan_prepare(merge, workspace));

    ALLOCATES_NOTHING(OK(restride_plan_run_in(plan, from, sizeof from, to, sizeof to, workspace)));
    check_transposed(to, rows, columns);

    void *channels[1000];
    size_t bytes = rows * sizeof(int), lengths[1000];
    for (size_t nth = 0; nth < columns; nth++) {
        channels[nth] = to + nth * rows;
        lengths[nth] = bytes;
    }
    memset(to, 0, bytes * columns);
    ALLOCATES_NOTHING(OK(restride_plan_run_lists(split, 1, (const void *[]){from}, &(size_t){sizeof from},
                                                   columns, channels, bytes, workspace)));
    check_transposed(to, rows, columns);
    memset(from, 0, bytes * columns);
    ALLOCATES_NOTHING(OK(restride_plan_run_lists(merge, columns, (const void *const *)channels, lengths,
                                                   1, (void *[]){from}, sizeof from, workspace)));
    check_transposed(from, 1, rows * columns);

    /* A call without a plan finds the one that it made before. */
    OK(restride_copy(from, sizeof from, source, to, sizeof to, turned, sizeof(int), 1));
    ALLOCATES_NOTHING(OK(restride_copy(from, sizeof from, source, to, sizeof to, turned, sizeof(int), 1)));

    restride_workspace_free(workspace);
    restride_plan_free(plan);
    restride_plan_free(split);
    restride_plan_free(merge);
    restride_layout_free(source);
    restride_layout_free(turned);
    restride_layout_free(channel);
}

static void prepared_chains_allocate_nothing(size_t rows, size_t columns) {
    static float planes[MOST_ITEMS];
    restride_layout *source = dense(LIST(rows, columns));
    restride_chain *chain;
    restride_plan *plan;
    restride_workspace *workspace;
    OK(restride_layout_transpose(source));
    OK(restride_chain_new(source, RESTRIDE_INT32, &chain));
    OK(restride_chain_astype(chain, RESTRIDE_FLOAT32, NULL));
    OK(restride_chain_plan(chain, NULL, 1, &plan));
    OK(restride_workspace_new(&workspace));
    OK(restride_plan_prepare(plan, workspace));

    ALLOCATES_NOTHING(OK(restride_plan_run_lists(plan, 1, (const void *[]){from}, (size_t[]){sizeof from},
                                                    1, (void *[]){planes}, sizeof planes, workspace)));
    for (size_t at = 0; at < rows * columns; at++) to[at] = (int)planes[at];
    check_transposed(to, rows, columns);

    restride_workspace_free(workspace);
    restride_plan_free(plan);
    restride_chain_free(chain);
    restride_layout_free(source);
}

static void no_temporary_unless_bytes_are_shared(void) {
    const size_t half = MOST_ITEMS / 2;
    memcpy(to, from, sizeof to);
    largest_allocation = 0;
    OK(restride_copy_strided(LIST(half), to, (ptrdiff_t[]){2}, to + 1, (ptrdiff_t[]){2}, sizeof(int), 1));
    CHECK(to[1] == 0 && to[MOST_ITEMS - 1] == MOST_ITEMS - 2);
    OK(restride_copy_strided(LIST(MOST_ITEMS - 1), to + 1, (ptrdiff_t[]){1}, to, (ptrdiff_t[]){1}, sizeof(int), 1));
    CHECK(to[0] == 0 && to[1] == 2 && to[MOST_ITEMS - 3] == MOST_ITEMS - 2);
    CHECK(largest_allocation <= 2000000);
}

/* Each call either works or reports that memory ran out, and then has changed nothing. */
static void refusals_are_errors(void) {
    int failures = 0, successes = 0;
    for (size_t limit = 1 << 11; limit <= 1 << 25; limit *= 4) {
        for (int in_place = 0; in_place < 2; in_place++) {
            restride_layout *layout = dense(LIST(2999, 997));
            memcpy(to, from, sizeof to);
            if (!in_place) OK(restride_layout_transpose(layout));
            refused_from = limit;
            restride_status status =
                in_place ? restride_transpose_in_place(to, sizeof to, layout, LIST(1, 0), sizeof(int), 2)
                         : restride_copy_to_c_order(to, sizeof to, layout, to, sizeof to, sizeof(int), 2);
            refused_from = SIZE_MAX;
            if (status == RESTRIDE_OK) {
                check_transposed(to, 2999, 997);
                successes++;
            } else {
                CHECK(status == RESTRIDE_ERROR_ALLOCATION && memcmp(to, from, sizeof to) == 0);
                failures++;
            }
            restride_layout_free(layout);
        }
    }
    CHECK(failures > 4 && successes > 2);
}

int main(void) {
    for (int at = 0; at < MOST_ITEMS; at++) from[at] = at;
    restride_layout_free(dense(LIST(1)));
    CHECK(allocations > 0); /* The library's own calls are counted. */

    prepared_plans_allocate_nothing(4, 2);
    prepared_plans_allocate_nothing(512, 2);
    prepared_plans_allocate_nothing(300, 100);
    prepared_plans_allocate_nothing(500000, 6);
    prepared_plans_allocate_nothing(3000, 1000);
    prepared_chains_allocate_nothing(512, 2);
    prepared_chains_allocate_nothing(3000, 1000);
    no_temporary_unless_bytes_are_shared();
    refusals_are_errors();
    return 0;
}
