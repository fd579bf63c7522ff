/* An allocator that counts, and can be told to refuse. It replaces glibc's for the whole program. */
#ifndef COUNTING_H
#define COUNTING_H

#include <errno.h>
#include <stdlib.h>

#include "check.h"

#ifdef __cplusplus
#define NO_THROW noexcept
extern "C" {
#else
#define NO_THROW
#endif

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

static volatile size_t allocations, largest_allocation, refused_from = (size_t)-1;

static int grants(size_t bytes) {
    allocations = allocations + 1;
    if (bytes > largest_allocation) largest_allocation = bytes;
    return bytes < refused_from;
}

void *malloc(size_t bytes) NO_THROW { return grants(bytes) ? __libc_malloc(bytes) : NULL; }

void *calloc(size_t count, size_t size) NO_THROW {
    return grants(count * size) ? __libc_calloc(count, size) : NULL;
}

void *realloc(void *block, size_t bytes) NO_THROW {
    return grants(bytes) ? __libc_realloc(block, bytes) : NULL;
}

int posix_memalign(void **block, size_t alignment, size_t bytes) NO_THROW {
    *block = grants(bytes) ? __libc_memalign(alignment, bytes) : NULL;
    return *block ? 0 : ENOMEM;
}

#ifdef __cplusplus
}
#endif

#define ALLOCATES_NOTHING(...)         \
    do {                               \
        size_t before = allocations;   \
        __VA_ARGS__;                   \
        CHECK(allocations == before);  \
    } while (0)

#endif
