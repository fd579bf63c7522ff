/* ix_descr_next beside a plain odometer. The sides take turns, and each keeps its best time. */
#define _POSIX_C_SOURCE 200809L

#include <math.h>

#include "plain.h"
#include "timing.h"

enum { ITEMS = 1 << 18, ROUNDS = 100 };

static const struct {
    ix_dim_t rank;
    ix_size_t sizes[ix_descr_MAX_AXES];
} shapes[] = {
    {1, {ITEMS}},       {2, {512, 512}},       {3, {256, 256, 4}},
    {3, {512, 256, 2}}, {4, {16, 16, 32, 32}}, {6, {8, 8, 8, 8, 8, 8}},
};

static UCHAR items[ITEMS];

/* Adds up the items, as the simplest loop that a user would write. */
#define DEFINE_WALK(name, next)                      \
    static size_t name(ix_descr_t *D) {              \
        ix_index_t ix[ix_descr_MAX_AXES] = {0};      \
        ix_pos_t p = D->bp;                          \
        size_t sum = 0;                              \
        do sum += items[p]; while (!next(D, ix, &p)); \
        return sum;                                  \
    }

DEFINE_WALK(walk_plain, plain_next)
DEFINE_WALK(walk_ours, ix_descr_next)

static double best_time(size_t (*walk)(ix_descr_t *), ix_descr_t *D, size_t total, double best) {
    double start = nanoseconds();
    require(walk(D) == total, "a walk missed an item");
    return fmin(best, (nanoseconds() - start) / ITEMS);
}

int main(void) {
    size_t total = 0;
    for (size_t at = 0; at < ITEMS; at++) {
        total += items[at] = at % 251;
    }
    puts("| Shape | Plain, ns a step | `ix_descr_next` | Ratio |\n|---|--:|--:|--:|");
    double highest = 0;
    for (size_t nth = 0; nth < COUNT(shapes); nth++) {
        ix_descr_t D = ix_descr_from_sizes(shapes[nth].rank, shapes[nth].sizes);
        double plain = INFINITY, ours = INFINITY;
        for (int round = 0; round < ROUNDS; round++) {
            plain = best_time(walk_plain, &D, total, plain);
            ours = best_time(walk_ours, &D, total, ours);
        }
        for (int axis = 0; axis < D.na; axis++) {
            printf("%s %d ", axis ? "x" : "|", (int)D.sz[axis]);
        }
        printf("| %.2f | %.2f | %.2f |\n", plain, ours, ours / plain);
        highest = fmax(highest, ours / plain);
    }
    puts("");
    judge("At most 1.5 times the plain odometer", highest, highest <= 1.5);
    return 0;
}
