/* A C program written against the first release. It is never edited, and must always pass. */
#include <alib.h>
#include <assert.h>
#include <esps/esps.h>
#include <indexing_descr.h>
#include <restride.h>
#include <stdint.h>
#include <string.h>

#define OK(call) assert((call) == RESTRIDE_OK)
#define LIST(...) sizeof((size_t[]){__VA_ARGS__}) / sizeof(size_t), (size_t[]){__VA_ARGS__}

/* Makes the 2 x 3 array "abcdef", applies the calls to `view`, and checks its copy. */
#define GIVES(expected, calls)                                               \
    do {                                                                     \
        restride_layout *view;                                               \
        char text[32] = "";                                                  \
        OK(restride_layout_c_order(LIST(2, 3), &view));                      \
        assert(!(calls));                                                    \
        OK(restride_copy_to_c_order("abcdef", 6, view, text, 31, 1, 0));     \
        assert(strcmp(text, expected) == 0);                                 \
        restride_layout_free(view);                                          \
    } while (0)

static void layouts(void) {
    GIVES("adbecf", restride_layout_transpose(view));
    GIVES("cfbead", restride_layout_flip(view, 1) || restride_layout_permute(view, LIST(1, 0)));
    GIVES("bc", restride_layout_crop(view, 1, 1, 2) || restride_layout_subsample(view, 0, 2));
    GIVES("cafd", restride_layout_slice(view, 1, PTRDIFF_MAX, PTRDIFF_MIN, -2));
    GIVES("cfcf", restride_layout_select(view, LIST(1), (size_t[]){2}) ||
                      restride_layout_insert_axis(view, 0) || restride_layout_replicate(view, 0, 2));
    GIVES("abef", restride_layout_diagonal(view, 0, 1));
    GIVES("abccde", restride_layout_reshape(view, LIST(6)) || restride_layout_windows(view, 0, 3, 2));
    GIVES("acebdf", restride_layout_reshape(view, LIST(6, 1)) || restride_layout_chop(view, 0, 2, 1));
    GIVES("abcdef", restride_layout_swap_indices(view, 0, 1, 1) || restride_layout_flip_indices(view, 0, 1));
    GIVES("defdef", restride_layout_crop(view, 0, 1, 1) || restride_layout_remove_axis(view, 0) ||
                        restride_layout_broadcast(view, LIST(2, 3)));
    GIVES("abcabcdefdef", restride_layout_tile(view, LIST(1, 2)));
    GIVES("aabbccddeeff", restride_layout_stretch(view, LIST(1, 2)));
    GIVES("aabbcc", restride_layout_rebin(view, LIST(1, 6)));

    restride_pattern *pattern, *inverse;
    OK(restride_pattern_parse("h (a b) -> b h a", &pattern));
    OK(restride_pattern_with_size(pattern, "a", 1));
    OK(restride_pattern_inverse(pattern, LIST(2, 3), &inverse));
    GIVES("adbecf", restride_layout_rearrange_view(view, pattern));
    GIVES("abcdef", restride_layout_rearrange(view, pattern) || restride_layout_rearrange(view, inverse));
    restride_pattern_free(pattern);
    restride_pattern_free(inverse);

    restride_layout *layout;
    size_t number, shape[RESTRIDE_MAX_RANK];
    ptrdiff_t steps[2];
    bool answer;
    OK(restride_layout_new(LIST(2, 3), (ptrdiff_t[]){-4, 1}, 5, &layout));
    assert(!restride_layout_shape(layout, shape, RESTRIDE_MAX_RANK) && shape[1] == 3);
    assert(!restride_layout_steps(layout, steps, 2) && steps[0] == -4);
    assert(!restride_layout_position(layout, LIST(1, 2), &number) && number == 3);
    assert(!restride_layout_buffer_len(layout, &number) && number == 8);
    assert(!restride_layout_is_contiguous(layout, RESTRIDE_ORDER_C, &answer) && !answer);
    assert(restride_layout_flip(layout, 2) == RESTRIDE_ERROR_AXIS && RESTRIDE_ERROR_AXIS == 2);
    assert(strncmp(restride_error_message(), "restride_layout_flip: ", 22) == 0);
    restride_layout_free(layout);
}

static void copies_and_tables(void) {
    short items[] = {1, 2, 3, 4, 5, 6}, result[6], left[3], right[3], *channels[] = {left, right};
    restride_layout *rows, *columns;
    restride_plan *plan;
    restride_pointer_table *table;
    size_t needed;
    OK(restride_layout_c_order(LIST(2, 3), &rows));
    OK(restride_layout_fortran_order(LIST(2, 3), &columns));
    OK(restride_plan_new(rows, columns, 2, 1, &plan));
    OK(restride_plan_run(plan, items, 12, result, 12));
    assert(memcmp(result, (short[]){1, 4, 2, 5, 3, 6}, 12) == 0);
    assert(restride_plan_run(plan, items, 12, result, 11) == RESTRIDE_ERROR_OUT_OF_BOUNDS);
    assert(!restride_plan_to_string(plan, NULL, 0, &needed) && needed > 1);

    OK(restride_copy_to_table(result, 12, columns, channels, 1, 2, 0));
    assert(left[2] == 3 && right[0] == 4);
    OK(restride_copy(result, 12, columns, result, 12, rows, 2, 0));
    assert(memcmp(result, items, 12) == 0);
    OK(restride_pointer_table_new(items, 12, rows, 2, NULL, &table));
    assert(((short **)restride_pointer_table_root(table))[1][2] == 6);
    OK(restride_copy_from_table(restride_pointer_table_root(table), 1, result, 12, columns, 2, 0));
    assert(result[1] == 4);
    restride_pointer_table_free(table);
    restride_plan_free(plan);
    restride_layout_free(rows);
    restride_layout_free(columns);
}

static bool_t is_at_five(const ix_index_t ix[], ix_pos_t a, ix_pos_t b, ix_pos_t c) {
    (void)ix, (void)b, (void)c;
    return a == 5 ? TRUE : FALSE;
}

static void classic_interfaces(void) {
    assert(sizeof(ix_descr_t) == 112 && offsetof(ix_descr_t, st) == 56);
    ix_descr_t D = ix_descr_make(2, (ix_size_t[]){2, 3}, (ix_step_t[]){3, 1}, 0);
    ix_descr_flip(&D, 1);
    ix_descr_crop(&D, 0, 1, 1);
    ix_index_t ix[2];
    assert(ix_descr_indices_first(&D, ix));
    ix_pos_t position = ix_descr_position(&D, ix), visited = 0;
    do visited = 10 * visited + position; while (!ix_descr_next(&D, ix, &position));
    assert(visited == 543 && D.bp == 5 && ix_descr_num_positions(&D) == 3);
    assert(ix_descr_enum(is_at_five, ix_order_L, FALSE, &D, NULL, NULL));

    long dim[] = {2, 3};
    float **matrix = (float **)arr_alloc(2, dim, FLOAT, 0), repeated[12];
    alibinit(NULL, NULL, NULL, NULL);
    alibIndexf(6, 1, 1, matrix[0]);
    alibRepArrayf(-2, 2, 3, matrix[0], repeated);
    float **rows = (float **)marg_index((char *)repeated, 2, (long[]){4, 3}, FLOAT, 0);
    assert(matrix[1][2] == 6 && rows[1][0] == 1 && rows[2][0] == 4);
    arr_free((char *)rows, 1, FLOAT, 1);
    arr_free((char *)matrix, 2, FLOAT, 0);
}

int main(void) {
    layouts();
    copies_and_tables();
    classic_interfaces();
    return 0;
}
