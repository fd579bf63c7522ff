/* What the two benchmarks share. */
#ifndef TIMING_H
#define TIMING_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

static inline double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static inline void require(int holds, const char *fault) {
    if (!holds) {
        fprintf(stderr, "%s\n", fault);
        exit(1);
    }
}

/* Prints a target beside what was measured. */
static inline void judge(const char *target, double measured, int is_met) {
    printf("- %s: %.2f, %s\n", target, measured, is_met ? "met" : "MISSED");
}

#endif
