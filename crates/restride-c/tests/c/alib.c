#include <alib.h>

#include "check.h"

/* The index in p of item `at` of q. */
static wvlong source_of(wvlong d, wvlong m, wvlong n, wvlong at) {
    return d == 0 ? at % m : d > 0 ? at / n % m : at / (-d * n) * n + at % n;
}

/* The buffers are exact, so that an address checker sees any byte too many. */
#define CHECK_REPLICATION(function, type)                                       \
    do {                                                                        \
        size_t sources = d < 0 ? m * n : m, results = m * n * (d ? labs(d) : 1); \
        type *p = malloc(sources * sizeof *p), *q = malloc(results * sizeof *q); \
        for (size_t byte = 0; byte < sources * sizeof *p; byte++) {             \
            ((UCHAR *)p)[byte] = (UCHAR)(byte % 251);                           \
        }                                                                       \
        function(d, m, n, p, q);                                                \
        for (size_t at = 0; at < results; at++) {                               \
            CHECK(memcmp(q + at, p + source_of(d, m, n, at), sizeof *q) == 0);  \
        }                                                                       \
        free(p);                                                                \
        free(q);                                                                \
    } while (0)

static void replicate_each_type(wvlong d, wvlong m, wvlong n) {
    CHECK_REPLICATION(alibRepArrayb, UCHAR);
    CHECK_REPLICATION(alibRepArrays, short);
    CHECK_REPLICATION(alibRepArrayi, int);
    CHECK_REPLICATION(alibRepArrayl, wvlong);
    CHECK_REPLICATION(alibRepArrayf, float);
    CHECK_REPLICATION(alibRepArrayd, double);
    CHECK_REPLICATION(alibRepArrayc, COMPLEX);
    CHECK_REPLICATION(alibRepArrayz, DCOMPLEX);
}

/* What this prints is compared with alib.out. */
#define PRINT_PROGRESSION(letter, type, start, increment, format) \
    do {                                                          \
        type items[4];                                            \
        alibIndex##letter(4, start, increment, items);            \
        printf(#type);                                            \
        alibPrintArray##letter(1, 1, 2, 2, items, NULL);          \
        alibPrintArray##letter(1, 1, 1, 4, items, format);        \
    } while (0)

int main(void) {
    static const wvlong modes[] = {0, 1, 3, -1, -2}, counts[] = {0, 1, 2, 3, 16, 67};
    alibinit(NULL, NULL, NULL, NULL);
    for (size_t d = 0; d < COUNT(modes); d++) {
        for (size_t m = 0; m < COUNT(counts); m++) {
            for (size_t n = 0; n < COUNT(counts); n++) {
                replicate_each_type(modes[d], counts[m], counts[n]);
            }
        }
    }
    alibRepArrayd(1, 0, 5, NULL, NULL);

    int in_place[6] = {1, 2, 3};
    alibRepArrayi(1, 3, 2, in_place, in_place);
    CHECK_VALUES(int, in_place, 1, 1, 2, 2, 3, 3);

    PRINT_PROGRESSION(b, UCHAR, 250, 3, "[%02x]");
    PRINT_PROGRESSION(s, short, 5, -10, "[%d]");
    PRINT_PROGRESSION(i, int, 0, 50000, "[%d]");
    PRINT_PROGRESSION(l, wvlong, -1, 5000000000, "[%ld]");
    PRINT_PROGRESSION(f, float, 0.1f, 0.5f, "[%.2f]");
    PRINT_PROGRESSION(d, double, 1, -0.25, "[%g]");
    PRINT_PROGRESSION(c, COMPLEX, ((COMPLEX){0, 1}), ((COMPLEX){1, -2}), "[%g%+gi]");
    PRINT_PROGRESSION(z, DCOMPLEX, ((DCOMPLEX){0.5, 0}), ((DCOMPLEX){0, 4}), "[%g%+gi]");
    printf("three matrices, then none");
    alibPrintArrayi(3, 1, 1, 2, in_place, NULL);
    alibPrintArrayi(3, 1, 0, 2, NULL, NULL);
    return 0;
}
