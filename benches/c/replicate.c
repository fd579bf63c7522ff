/* alibRepArray beside plain loops. The sides take turns, and each keeps its best time. */
#define _POSIX_C_SOURCE 200809L

#include <math.h>
#include <string.h>

#include "plain.h"
#include "timing.h"

enum { SMALL = 1 << 10, CACHED = 256 << 10, LARGE = 128 << 20 };
enum side { PLAIN, ONE_THREAD, ALL_THREADS, SIDES };

/* Two shapes for each mode: short inner runs, and long ones. The count given as 0 fills the size. */
static const struct shape {
    wvlong d, m, n;
} shapes[] = {{0, 4, 0}, {0, 0, 4}, {1, 0, 2},  {1, 0, 32},
              {4, 0, 2}, {4, 0, 32}, {-2, 0, 4}, {-2, 0, 64}};

static const size_t item_sizes[] = {sizeof(UCHAR), sizeof(float), sizeof(double)};

static void *source, *result, *expected;

static void replicate(enum side side, struct shape s, size_t item_size, void *q) {
    int plain = side == PLAIN;
    if (item_size == sizeof(UCHAR)) {
        (plain ? plain_replicate_bytes : alibRepArrayb)(s.d, s.m, s.n, source, q);
    } else if (item_size == sizeof(float)) {
        (plain ? plain_replicate_floats : alibRepArrayf)(s.d, s.m, s.n, source, q);
    } else {
        (plain ? plain_replicate_doubles : alibRepArrayd)(s.d, s.m, s.n, source, q);
    }
}

static void choose_threads(enum side side) {
    setenv("RESTRIDE_NUM_THREADS", side == ONE_THREAD ? "1" : "", 1);
}

/* Stores the nanoseconds that each side takes for a result of `bytes`. */
static void measure(struct shape s, size_t item_size, size_t bytes, double best[SIDES]) {
    wvlong *open = s.m ? &s.n : &s.m;
    *open = bytes / item_size / (s.m + s.n) / (s.d ? labs(s.d) : 1);
    replicate(PLAIN, s, item_size, expected);
    for (enum side side = PLAIN; side < SIDES; side++) {
        best[side] = INFINITY;
        if (side != PLAIN) {
            choose_threads(side);
            memset(result, 0, bytes);
            replicate(side, s, item_size, result);
            require(memcmp(result, expected, bytes) == 0, "the results differ");
        }
    }

    int rounds = bytes == LARGE ? 3 : 25, calls = bytes == LARGE ? 1 : bytes == CACHED ? 10 : 500;
    for (int round = 0; round < rounds; round++) {
        for (enum side side = PLAIN; side < SIDES; side++) {
            choose_threads(side);
            double start = nanoseconds();
            for (int call = 0; call < calls; call++) {
                replicate(side, s, item_size, result);
            }
            best[side] = fmin(best[side], (nanoseconds() - start) / calls);
        }
    }
}

int main(void) {
    source = malloc(LARGE), result = malloc(LARGE), expected = malloc(LARGE);
    require(source && result && expected, "out of memory");
    for (size_t byte = 0; byte < LARGE; byte++) {
        ((UCHAR *)source)[byte] = 1 + byte % 113; /* No NaN, whatever the type. */
    }

    puts("| d, m, n | Item, bytes | 1 KB: plain, ns | Ours, ns | 256 KB: times as fast "
         "| 128 MB: on one thread | On all cores |");
    puts("|---|--:|--:|--:|--:|--:|--:|");
    double most_behind = -INFINITY, log_sums[3] = {0};
    for (size_t nth = 0; nth < COUNT(shapes); nth++) {
        for (size_t type = 0; type < COUNT(item_sizes); type++) {
            struct shape s = shapes[nth];
            double small[SIDES], cached[SIDES], large[SIDES];
            measure(s, item_sizes[type], SMALL, small);
            measure(s, item_sizes[type], CACHED, cached);
            measure(s, item_sizes[type], LARGE, large);
            double gains[] = {cached[PLAIN] / cached[ALL_THREADS], large[PLAIN] / large[ONE_THREAD],
                              large[PLAIN] / large[ALL_THREADS]};
            most_behind = fmax(most_behind, small[ALL_THREADS] - small[PLAIN]);
            printf(s.m ? "| %d, %d, * " : "| %d, *, %d ", (int)s.d, (int)(s.m + s.n));
            printf("| %zu | %.0f | %.0f ", item_sizes[type], small[PLAIN], small[ALL_THREADS]);
            for (size_t column = 0; column < COUNT(gains); column++) {
                log_sums[column] += log(gains[column]);
                printf("| %.2f ", gains[column]);
            }
            puts("|");
        }
    }
    printf("| Geometric mean | | | ");
    double means[COUNT(log_sums)];
    for (size_t column = 0; column < COUNT(log_sums); column++) {
        means[column] = exp(log_sums[column] / (COUNT(shapes) * COUNT(item_sizes)));
        printf("| %.2f ", means[column]);
    }
    puts("|\n");
    judge("At most 200 ns behind at 1 KB", most_behind, most_behind <= 200);
    judge("At least 2 times as fast at 256 KB", means[0], means[0] >= 2);
    judge("At least 2 times as fast at 128 MB, on all cores", means[2], means[2] >= 2);
    puts("");
    return 0;
}
