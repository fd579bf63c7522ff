/* What the tests of restride.h share. */
#ifndef STATUS_H
#define STATUS_H

#include <restride.h>
#include <stdint.h>

#include "check.h"

/* A count and an array of sizes, as two arguments. */
#define LIST(...) COUNT(((size_t[]){__VA_ARGS__})), (size_t[]){__VA_ARGS__}

#define OK(call) CHECK((call) == RESTRIDE_OK)

/* The message must start with the name of the function and hold the cause. */
#define FAILS(call, status, cause) CHECK((call) == RESTRIDE_ERROR_##status && blames(#call, cause))

static inline int blames(const char *call, const char *cause) {
    const char *message = restride_error_message();
    size_t name = strcspn(call, "(");
    if (strncmp(message, call, name) == 0 && message[name] == ':' && strstr(message, cause)) {
        return 1;
    }
    fprintf(stderr, "%s\n", message);
    return 0;
}

static inline restride_layout *dense(size_t rank, const size_t *shape) {
    restride_layout *layout;
    OK(restride_layout_c_order(rank, shape, &layout));
    return layout;
}

/* Whether copying the alphabet through the layout gives this text. */
static inline int spells(const restride_layout *layout, const char *expected) {
    char text[64] = "";
    OK(restride_copy_to_c_order("abcdefghijklmnopqrstuvwxyz", 26, layout, text, sizeof text - 1, 1, 0));
    return strcmp(text, expected) == 0;
}

#endif
