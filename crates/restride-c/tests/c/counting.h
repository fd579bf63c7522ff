/* An allocator that counts, and can be told to refuse. It replaces the system's for the whole program. */
#ifndef COUNTING_H
#define COUNTING_H

#include <errno.h>
#include <stdlib.h>

#include "check.h"

#ifdef __APPLE__
#include <malloc/malloc.h>
#define SYSTEM(name, ...) malloc_zone_##name(malloc_default_zone(), __VA_ARGS__)
#else
#define SYSTEM(name, ...) __libc_##name(__VA_ARGS__)
#endif

/* The definitions below must agree with the system's declarations. */
#if defined(__cplusplus) && defined(__GLIBC__)
#define NO_THROW noexcept
#else
#define NO_THROW
#endif

#ifdef __cplusplus
extern "C" {
#endif

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

static volatile size_t allocations, largest_allocation, refused_from = (size_t)-1;

static int grants(size_t bytes) {
    allocations = allocations + 1;
    if (bytes > largest_allocation) largest_allocation = bytes;
    return bytes < refused_from;
}

void *malloc(size_t bytes) NO_THROW { return grants(bytes) ? SYSTEM(malloc, bytes) : NULL; }

void *calloc(size_t count, size_t size) NO_THROW {
    return grants(count * size) ? SYSTEM(calloc, count, size) : NULL;
}

void *realloc(void *block, size_t bytes) NO_THROW {
    return grants(bytes) ? SYSTEM(realloc, block, bytes) : NULL;
}

int posix_memalign(void **block, size_t alignment, size_t bytes) NO_THROW {
    *block = grants(bytes) ? SYSTEM(memalign, alignment, bytes) : NULL;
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
