/* The copies and plans of restride.h. */
#define _DEFAULT_SOURCE
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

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

static void without_handles(void) {
    char text[] = ".......";
    ptrdiff_t backwards[] = {-2}, forwards[] = {1}, still[] = {0};
    OK(restride_copy_strided(LIST(3), "abc", forwards, text + 5, backwards, 1, 0));
    CHECK(strcmp(text, ".c.b.a.") == 0);
    FAILS(restride_copy_strided(LIST(3), "abc", forwards, text, still, 1, 0), OVERLAP, "");
    FAILS(restride_copy_strided(LIST(3), NULL, backwards, text, forwards, 1, 0), NULL_POINTER, "source is");
    FAILS(restride_copy_strided(LIST(3), "abc", NULL, text, forwards, 1, 0), NULL_POINTER, "source_steps");
    FAILS(restride_copy_strided(LIST(3), "abc", forwards, text, forwards, 0, 1), ARGUMENT, "item_size is 0");
}

/* Each row of pixels ends at a page that cannot be read. */
static void unreadable_gaps(void) {
    enum { HEIGHT = 40, WIDTH = 1365 };
    static unsigned char result[HEIGHT][WIDTH][3];
    size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = 2 * page * HEIGHT, skipped = page - 3 * WIDTH;
    unsigned char *map = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(map != MAP_FAILED);
    for (size_t at = 0; at < bytes; at++) map[at] = (unsigned char)(at % 251);
    for (size_t row = 0; row < HEIGHT; row++) CHECK(mprotect(map + (2 * row + 1) * page, page, PROT_NONE) == 0);

    restride_layout *bgr;
    OK(restride_layout_new(LIST(HEIGHT, WIDTH, 3), (ptrdiff_t[]){2 * (ptrdiff_t)page, 3, -1}, skipped + 2, &bgr));
    void *rows[HEIGHT];
    for (size_t row = 0; row < HEIGHT; row++) rows[row] = result[row];
    for (int to_table = 0; to_table < 2; to_table++) {
        memset(result, 0, sizeof result);
        OK(to_table ? restride_copy_to_table(map, bytes, bgr, rows, 1, 1, 1)
                    : restride_copy_to_c_order(map, bytes, bgr, result, sizeof result, 1, 1));
        for (size_t at = 0; at < sizeof result; at++) {
            size_t row = at / (3 * WIDTH), pixel = at / 3 % WIDTH;
            CHECK(result[row][pixel][at % 3] == map[2 * page * row + skipped + 3 * pixel + 2 - at % 3]);
        }
    }
    restride_layout_free(bgr);
    munmap(map, bytes);
}

static void channels(void) {
    restride_layout *frames = dense(LIST(3, 2)), *channel = dense(LIST(3));
    restride_plan *plan;
    restride_workspace *workspace;
    char left[4] = "", right[4] = "", text[1000];
    const void *stereo[] = {"aAbBcC"};
    void *both[] = {left, right};
    FAILS(restride_plan_to_channels(frames, 2, channel, 1, 1, &plan), AXIS, "2");
    FAILS(restride_plan_from_channels(channel, frames, 0, 1, 1, &plan), SHAPE, "[3]");
    OK(restride_layout_flip(channel, 0));
    OK(restride_plan_to_channels(frames, 1, channel, 1, 1, &plan));
    OK(restride_workspace_new(&workspace));
    FAILS(restride_plan_run_lists(plan, 1, stereo, &(size_t){6}, 1, both, 3, workspace), ARGUMENT,
          "the plan has 2 destinations, not 1");
    FAILS(restride_plan_run_lists(plan, 1, stereo, &(size_t){5}, 2, both, 3, workspace), OUT_OF_BOUNDS,
          "sources[0] needs 6 bytes, but has 5");
    FAILS(restride_plan_run_lists(plan, 1, stereo, &(size_t){6}, 2, (void *[]){left, NULL}, 3, workspace),
          NULL_POINTER, "destinations[1] is");
    CHECK(left[0] == 0);
    OK(restride_plan_run_lists(plan, 1, stereo, &(size_t){6}, 2, both, 3, workspace));
    CHECK(strcmp(left, "cba") == 0 && strcmp(right, "CBA") == 0);
    CHECK(!restride_plan_to_string(plan, text, sizeof text, NULL) && strstr(text, "kernel"));
    restride_plan_free(plan);
    restride_workspace_free(workspace);
    restride_layout_free(frames);
    restride_layout_free(channel);
}

static void in_place(void) {
    char text[] = "..abcdef";
    restride_layout *layout = dense(LIST(4, 2));
    size_t shape[2], base;
    OK(restride_layout_crop(layout, 0, 1, 3));
    FAILS(restride_transpose_in_place(text, 7, layout, LIST(1, 0), 1, 0), OUT_OF_BOUNDS, "needs 8 bytes");
    FAILS(restride_transpose_in_place(text, 8, layout, LIST(1, 1), 1, 0), ARGUMENT, "");
    FAILS(restride_transpose_in_place(NULL, 8, layout, LIST(1, 0), 1, 0), NULL_POINTER, "data is");
    OK(restride_transpose_in_place(text, 8, layout, LIST(1, 0), 1, 0));
    CHECK(strcmp(text, "..acebdf") == 0);
    CHECK(!restride_layout_shape(layout, shape, 2) && shape[0] == 2 && shape[1] == 3);
    CHECK(!restride_layout_base(layout, &base) && base == 2);

    /* From Fortran order to C order. */
    OK(restride_layout_transpose(layout));
    OK(restride_transpose_in_place(text, 8, layout, LIST(0, 1), 1, 0));
    CHECK(strcmp(text, "..abcdef") == 0);
    OK(restride_layout_subsample(layout, 0, 2));
    FAILS(restride_transpose_in_place(text, 8, layout, LIST(1, 0), 1, 0), NEEDS_COPY, "dense in neither");
    restride_layout_free(layout);
}

int main(void) {
    without_handles();
    unreadable_gaps();
    channels();
    in_place();
    one_call();
    shared_plan();
    threaded_copy();
    return 0;
}
