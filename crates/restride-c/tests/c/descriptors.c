#include <indexing_descr.h>

#include "check.h"

#define SIZES(...) \
    ix_descr_from_sizes(COUNT(((ix_size_t[]){__VA_ARGS__})), (ix_size_t[]){__VA_ARGS__})
#define BIG(bits) ((ix_size_t)1 << (bits))

static int prints_as(ix_descr_t *D, const char *pre, int wd, const char *suf, const char *expected) {
    char text[200] = "";
    FILE *file = tmpfile();
    CHECK(file != NULL);
    ix_descr_print_descr(file, pre, D, wd, suf);
    rewind(file);
    CHECK(fread(text, 1, sizeof text - 1, file) > 0);
    fclose(file);
    return strcmp(text, expected) == 0;
}

static void making(void) {
    ix_descr_t D = SIZES(2, 1, 5);
    CHECK(D.na == 3 && D.bp == 0 && ix_descr_is_valid(&D, TRUE));
    CHECK_VALUES(ix_size_t, D.sz, 2, 1, 5, 1, 1, 1);
    CHECK_VALUES(ix_step_t, D.st, 5, 0, 1, 0, 0, 0);

    D = ix_descr_make(2, (ix_size_t[]){1, 3}, (ix_step_t[]){7, -1}, 2);
    CHECK(D.st[0] == 7 && D.st[1] == -1 && D.bp == 2 && !ix_descr_is_valid(&D, FALSE));
    D.st[0] = 0;
    CHECK(ix_descr_is_valid(&D, FALSE));
    D.bp = 1;
    CHECK(!ix_descr_is_valid(&D, FALSE));
    D.sz[0] = 0;
    CHECK(!ix_descr_is_valid(&D, FALSE));
    D.na = 7;
    CHECK(!ix_descr_is_valid(&D, FALSE));
}

static void tuples(void) {
    ix_descr_t D = SIZES(2, 3);
    ix_index_t ix[3] = {9, 9, 9};
    ix_descr_indices_fill(&D, ix, -4);
    CHECK_VALUES(ix_index_t, ix, -4, -4, 9);
    ix_descr_indices_shift(&D, ix, (ix_index_t[]){5, 3});
    CHECK_VALUES(ix_index_t, ix, 1, -1, 9);
    CHECK(!ix_descr_indices_are_valid(&D, ix) && ix_descr_position(&D, ix) == 2);
    ix_descr_indices_assign(&D, ix, (ix_index_t[]){1, 3});
    CHECK_VALUES(ix_index_t, ix, 1, 3, 9);
    CHECK(!ix_descr_indices_are_valid(&D, ix));
    CHECK(ix_descr_indices_last(&D, ix) && ix_descr_indices_are_valid(&D, ix));
    CHECK_VALUES(ix_index_t, ix, 1, 2, 9);
    CHECK(ix_descr_indices_first(&D, ix));
    CHECK_VALUES(ix_index_t, ix, 0, 0, 9);

    ix_size_t sz[2];
    ix_descr_sizes_assign(&D, sz, D.sz);
    CHECK(ix_descr_sizes_shrink(&D, sz, (ix_size_t[]){1, 9}) && !ix_descr_sizes_shrink(&D, sz, sz));
    CHECK_VALUES(ix_size_t, sz, 1, 3);
    CHECK(!ix_descr_sizes_expand(&D, D.sz, sz));
    CHECK(ix_descr_sizes_expand(&D, D.sz, (ix_size_t[]){0, 8}));
    CHECK_VALUES(ix_size_t, D.sz, 2, 8, 1);
    ix_descr_steps_assign(&D, D.st, (ix_step_t[]){-1, 2});
    CHECK_VALUES(ix_step_t, D.st, -1, 2, 0);
}

static void questions(void) {
    ix_descr_t D = SIZES(2, 3), larger = SIZES(2, 4), deeper = SIZES(2, 3, 1);
    CHECK(ix_descr_min_size(&D) == 2 && ix_descr_max_size(&D) == 3 && !ix_descr_is_empty(&D));
    CHECK(ix_descr_same_size(&D, &D, TRUE) && ix_descr_contained(&D, &larger, TRUE));
    CHECK(!ix_descr_same_size(&D, &larger, FALSE) && !ix_descr_same_size(&D, &deeper, FALSE));
    CHECK(!ix_descr_contained(&larger, &D, FALSE) && !ix_descr_contained(&D, &deeper, FALSE));

    D = SIZES(1, 4);
    ix_descr_replicate(&D, 0, 2);
    CHECK(ix_descr_positions_are_distinct(&D, TRUE));
    ix_descr_diagonal(&D, 0, 1);
    CHECK(ix_descr_num_tuples(&D) == 6 && ix_descr_num_positions(&D) == 4);
    CHECK(!ix_descr_positions_are_distinct(&D, FALSE));
    D = ix_descr_make(2, (ix_size_t[]){3, 2}, (ix_step_t[]){2, 3}, 0);
    CHECK(ix_descr_positions_are_distinct(&D, TRUE));
    D = ix_descr_make(2, (ix_size_t[]){2, 2}, (ix_step_t[]){BIG(39), -1}, 5);
    CHECK(ix_descr_positions_are_distinct(&D, TRUE));
    CHECK(ix_descr_min_pos(&D) == 4 && ix_descr_max_pos(&D) == BIG(39) + 5);
}

static void no_axes_no_elements_and_too_many(void) {
    ix_pos_t p = 0;
    ix_descr_t D = ix_descr_from_sizes(0, NULL);
    CHECK(ix_descr_num_tuples(&D) == 1 && ix_descr_position(&D, NULL) == 0);
    CHECK(ix_descr_max_size(&D) == 0 && ix_descr_min_size(&D) == BIG(40));
    CHECK(ix_descr_indices_first(&D, NULL) && ix_descr_next(&D, NULL, &p));

    ix_index_t ix[3];
    D = SIZES(BIG(40), BIG(40), 0);
    CHECK(ix_descr_is_empty(&D) && ix_descr_num_tuples(&D) == 0 && ix_descr_num_positions(&D) == 0);
    CHECK(ix_descr_min_pos(&D) == 0 && ix_descr_max_pos(&D) == 0);
    for (int empty_axis = 0; empty_axis < 3; empty_axis++) {
        D = SIZES(3, 3, 3);
        ix_descr_crop(&D, empty_axis, 3, 0);
        CHECK(!ix_descr_indices_first(&D, ix) && ix_descr_next(&D, ix, &p));
        CHECK(!ix_descr_indices_last(&D, ix) && ix[empty_axis] == -1 && ix_descr_prev(&D, ix, &p));
    }

    D = SIZES(1, 1, 3);
    ix_descr_replicate(&D, 0, BIG(62));
    CHECK(ix_descr_num_tuples(&D) == 3 * BIG(62));
    ix_descr_replicate(&D, 1, BIG(62));
    ix_descr_flip(&D, 2);
    CHECK(ix_descr_is_valid(&D, TRUE) && ix_descr_num_positions(&D) == 3);
}

static void operations(void) {
    ix_descr_t D = SIZES(4, 6, 1);
    ix_descr_crop(&D, 0, 1, 3);
    ix_descr_subsample(&D, 0, 2);
    ix_descr_chop(&D, 1, 2, 2);
    CHECK(prints_as(&D, NULL, 0, NULL, "axes = 3\nbase = 6\nstep = +12 +1 +2\nsize = 2 2 3\n"));
    ix_descr_swap_indices(&D, 0, 1, 1);
    ix_descr_flip_indices(&D, 0, 2);
    CHECK_VALUES(ix_step_t, D.st, 2, 12, 1);
    ix_descr_slice(&D, 0, NULL, NULL);
    ix_descr_slice(&D, 1, (ix_axis_t[]){1}, (ix_index_t[]){1});
    CHECK(prints_as(&D, NULL, -3, NULL, "axes = 2\nbase = 18\nstep = +2 +1\nsize = 3 2\n"));
    ix_descr_slice(&D, 2, NULL, (ix_index_t[]){2, 1});
    CHECK(D.na == 0 && D.bp == 23);

    D = SIZES(0, 3);
    ix_descr_slice(&D, 1, (ix_axis_t[]){1}, (ix_index_t[]){2});
    CHECK(D.na == 1 && D.sz[0] == 0);
}

static void printing(void) {
    ix_descr_t D = SIZES(2, 3, 5);
    ix_descr_flip(&D, 1);
    CHECK(prints_as(&D, NULL, 4, NULL,
                    "axes = 3\nbase = 10\nstep =  +15   -5   +1\nsize =    2    3    5\n"));
    D = SIZES(4, 1, 1, 1);
    ix_descr_replicate(&D, 1, 3);
    CHECK(prints_as(&D, "%s ", 2, ";", "%s axes = 2;%s base = 0;%s step = +1  0;%s size =  4  3;"));
    D = SIZES(1, 1);
    CHECK(prints_as(&D, NULL, 0, NULL, "axes = 0\nbase = 0\nstep =\nsize =\n"));
}

/* At every rank, a walk over flipped axes must agree with counting in a mixed radix. */
static void walking(void) {
    static const ix_size_t sizes[] = {3, 2, 1, 4, 2, 3};
    for (ix_dim_t na = 1; na <= ix_descr_MAX_AXES; na++) {
        ix_descr_t dense = ix_descr_from_sizes(na, sizes), D = dense;
        ix_descr_flip(&D, na / 2);
        ix_count_t count = ix_descr_num_tuples(&D);
        ix_index_t ix[6] = {0}, before[6], alone[6] = {0};
        ix_pos_t p = ix_descr_position(&D, ix);
        for (ix_count_t nth = 1; nth <= count; nth++) {
            ix_descr_indices_assign(&D, before, ix);
            CHECK(ix_descr_next(&D, ix, &p) == (nth == count));
            CHECK(ix_descr_next(&D, alone, NULL) == (nth == count));
            CHECK(ix_descr_position(&dense, ix) == nth % count && p == ix_descr_position(&D, ix));
            CHECK(ix_descr_compare(&D, before, ix) == (nth == count ? POS : NEG));
            CHECK(ix_descr_compare(&D, alone, ix) == ZER);
        }
        for (ix_count_t left = count; left > 0; left--) {
            CHECK(ix_descr_prev(&D, ix, &p) == (left == count));
            CHECK(ix_descr_prev(&D, alone, NULL) == (left == count));
            CHECK(ix_descr_position(&dense, ix) == left - 1 && p == ix_descr_position(&D, ix));
        }
    }
}

/* The macros take some steps themselves. Whatever the fields hold, the functions must agree. */
static void stepping_in_place(void) {
    srand(1);
    for (int round = 0; round < 20000; round++) {
        ix_descr_t D; /* The axes past the rank are never set. */
        ix_index_t ix[ix_descr_MAX_AXES] = {0}, called[ix_descr_MAX_AXES] = {0};
        ix_pos_t p = 100, called_p = p;
        D.na = rand() % (ix_descr_MAX_AXES + 1), D.bp = 0;
        for (int axis = 0; axis < D.na; axis++) {
            D.sz[axis] = rand() % 5, D.st[axis] = rand() % 9 - 4;
            ix[axis] = called[axis] = rand() % 6 - 1;
        }
        bool_t has_ended = round % 2 ? ix_descr_next(&D, ix, &p) : ix_descr_prev(&D, ix, &p);
        CHECK(has_ended == (round % 2 ? ix_descr_next : ix_descr_prev)(&D, called, &called_p));
        CHECK(p == called_p && memcmp(ix, called, sizeof ix) == 0);
        CHECK(has_ended || !ix_descr_is_empty(&D));
    }
}

static char visits[200];

/* Stops at position 7 of the third operand. */
static bool_t record(const ix_index_t ix[], ix_pos_t pA, ix_pos_t pB, ix_pos_t pC) {
    sprintf(visits + strlen(visits), "%d%d:%d%d%d ", (int)ix[0], (int)ix[1], (int)pA, (int)pB, (int)pC);
    return pC == 7;
}

static bool_t stop(const ix_index_t ix[], ix_pos_t pA, ix_pos_t pB, ix_pos_t pC) {
    (void)ix, (void)pA, (void)pB, (void)pC;
    return TRUE;
}

static int visited(const char *expected) {
    int matches = strcmp(visits, expected) == 0;
    visits[0] = '\0';
    return matches;
}

static void enumerating(void) {
    ix_descr_t wide = SIZES(2, 3), tall = SIZES(3, 2), widest = SIZES(2, 7), empty = SIZES(2, 0);
    CHECK(!ix_descr_enum(record, ix_order_L, FALSE, &wide, &tall, NULL));
    CHECK(visited("00:000 01:110 10:320 11:430 "));
    CHECK(!ix_descr_enum(record, ix_order_F, TRUE, NULL, &wide, &tall));
    CHECK(visited("11:043 01:011 10:032 00:000 "));
    CHECK(ix_descr_enum(record, ix_order_F, FALSE, NULL, NULL, &widest));
    CHECK(visited("00:000 10:007 "));
    CHECK(!ix_descr_enum(stop, ix_order_L, FALSE, &wide, &empty, NULL));
    CHECK(!ix_descr_enum(stop, ix_order_L, FALSE, NULL, NULL, NULL));
    ix_descr_t scalar = ix_descr_from_sizes(0, NULL);
    CHECK(ix_descr_enum(stop, ix_order_L, FALSE, &scalar, NULL, NULL));
}

int main(void) {
    making();
    tuples();
    questions();
    no_axes_no_elements_and_too_many();
    operations();
    printing();
    walking();
    stepping_in_place();
    enumerating();
    return 0;
}
