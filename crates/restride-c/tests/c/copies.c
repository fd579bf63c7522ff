/* The copies and plans of restride.h. */
#include <pthread.h>

#include "status.h"

enum { ROWS = 70, COLUMNS = 90, THREADS = 4 };

static void one_call(void) {
    restride_layout *from = dense(LIST(5)), *to = dense(LIST(10));
    int items[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    size_t all = sizeof items, size = sizeof(int);
    FAILS(restride_copy(items, all, from, items, all, to, size, 0), SHAPE, "[5]");
    OK(restride_layout_subsample(to, 0, 2));
    FAILS(restride_copy(items, 19, from, items, all, to, size, 0), OUT_OF_BOUNDS,
          "source needs 20 bytes, but has 19");
    FAILS(restride_copy(items, all, from, items, 35, to, size, 0), OUT_OF_BOUNDS,
          "destination needs 36 bytes, but has 35");
    FAILS(restride_copy(NULL, all, from, items, all, to, size, 0), NULL_POINTER, "source is");
    FAILS(restride_copy(items, all, NULL, items, all, to, size, 0), NULL_POINTER, "source_layout");
    FAILS(restride_copy(items, all, from, NULL, all, to, size, 0), NULL_POINTER, "destination is");
    FAILS(restride_copy(items, all, from, items, all, NULL, size, 0), NULL_POINTER, "destination_layout");
    FAILS(restride_copy(items, all, from, items, all, to, SIZE_MAX, 0), OVERFLOW, "overflow");
    FAILS(restride_copy_to_c_order(items, all, to, items, all, 0, size), ARGUMENT, "item_size is 0");
    FAILS(restride_copy_to_c_order(items, all, to, items, 19, size, 0), OUT_OF_BOUNDS, "destination");

    /* The two sides overlap, and the gaps stay. */
    OK(restride_copy(items, 20, from, items, 36, to, size, 1));
    CHECK_VALUES(int, items, 0, 1, 1, 3, 2, 5, 3, 7, 4, 9);

    OK(restride_layout_windows(to, 0, 2, 1));
    FAILS(restride_copy(items, all, to, items, all, to, size, 0), OVERLAP, "overlaps itself");
    OK(restride_layout_crop(from, 0, 5, 0));
    OK(restride_copy(NULL, 0, from, NULL, 0, from, size, 0));
    restride_layout_free(from);
    restride_layout_free(to);
}

static restride_plan *transposition;

/* Each thread shares the plan, and has a message of its own. */
static void *transpose_and_fail(void *argument) {
    size_t id = *(size_t *)argument;
    int (*from)[COLUMNS] = malloc(ROWS * sizeof *from), (*to)[ROWS] = malloc(COLUMNS * sizeof *to);
    size_t bytes = ROWS * sizeof *from;
    char cause[20];
    sprintf(cause, "but has %d", (int)id);
    for (int round = 0; round < 20; round++) {
        for (int at = 0; at < ROWS * COLUMNS; at++) {
            from[at / COLUMNS][at % COLUMNS] = at * THREADS + (int)id + round;
        }
        FAILS(restride_plan_run(transposition, from, id, to, bytes), OUT_OF_BOUNDS, cause);
        OK(restride_plan_run(transposition, from, bytes, to, bytes));
        for (int at = 0; at < ROWS * COLUMNS; at++) {
            CHECK(to[at % COLUMNS][at / COLUMNS] == from[at / COLUMNS][at % COLUMNS]);
        }
        CHECK(blames("restride_plan_run", cause));
    }
    free(from);
    free(to);
    return NULL;
}

static void shared_plan(void) {
    restride_layout *from = dense(LIST(ROWS, COLUMNS)), *to = dense(LIST(COLUMNS, ROWS));
    FAILS(restride_plan_new(from, to, sizeof(int), 0, &transposition), SHAPE, "[70, 90]");
    OK(restride_layout_transpose(from));
    OK(restride_plan_new(from, to, sizeof(int), 2, &transposition));
    restride_layout_free(from);
    restride_layout_free(to);

    char text[1000];
    CHECK(!restride_plan_to_string(transposition, text, sizeof text, NULL) && strstr(text, "kernel"));
    FAILS(restride_plan_to_string(NULL, text, sizeof text, NULL), NULL_POINTER, "plan is");
    FAILS(restride_plan_run(NULL, text, 1, text, 1), NULL_POINTER, "plan is");

    pthread_t threads[THREADS];
    size_t ids[THREADS];
    for (size_t id = 0; id < THREADS; id++) {
        ids[id] = id;
        CHECK(pthread_create(threads + id, NULL, transpose_and_fail, ids + id) == 0);
    }
    for (size_t id = 0; id < THREADS; id++) {
        CHECK(pthread_join(threads[id], NULL) == 0);
    }
    CHECK(blames("restride_plan_run", "plan is"));
    restride_plan_free(transposition);
    restride_plan_free(NULL);
}

/* Large enough for the library to start threads of its own. */
static void threaded_copy(void) {
    enum { SIDE = 1500 };
    static int from[SIDE][SIDE], to[SIDE][SIDE];
    for (int at = 0; at < SIDE * SIDE; at++) {
        from[at / SIDE][at % SIDE] = at;
    }
    restride_layout *layout = dense(LIST(SIDE, SIDE)), *rows = dense(LIST(SIDE, SIDE));
    restride_plan *plan;
    char text[1000];
    OK(restride_layout_transpose(layout));
    OK(restride_plan_new(layout, rows, sizeof(int), 2, &plan));
    CHECK(!restride_plan_to_string(plan, text, sizeof text, NULL) && strstr(text, "threads: 2"));
    OK(restride_plan_run(plan, from, sizeof from, to, sizeof to));
    for (int at = 0; at < SIDE * SIDE; at++) {
        CHECK(to[at % SIDE][at / SIDE] == at);
    }
    restride_plan_free(plan);
    restride_layout_free(layout);
    restride_layout_free(rows);
}

int main(void) {
    one_call();
    shared_plan();
    threaded_copy();
    return 0;
}
