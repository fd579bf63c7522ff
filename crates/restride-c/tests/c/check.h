/* What every C test needs. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                          \
    do {                                                                          \
        if (!(condition)) {                                                       \
            fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                              \
        }                                                                         \
    } while (0)

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

/* Checks that an array starts with the listed values. */
#define CHECK_VALUES(type, array, ...) \
    CHECK(memcmp(array, (type[]){__VA_ARGS__}, sizeof(type[]){__VA_ARGS__}) == 0)

#endif
