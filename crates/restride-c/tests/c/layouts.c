/* The layouts and patterns of restride.h. */
#include "status.h"

/* Applies a call to a dense `layout` of this shape, and checks that it refuses a null one. */
#define GIVES(shape, call, expected)                  \
    do {                                              \
        restride_layout *layout = dense shape;        \
        OK(call);                                     \
        CHECK(spells(layout, expected));              \
        restride_layout_free(layout);                 \
        layout = NULL;                                \
        FAILS(call, NULL_POINTER, "layout is a null"); \
    } while (0)

static void operations(void) {
    GIVES((LIST(2, 3)), restride_layout_crop(layout, 1, 1, 2), "bcef");
    GIVES((LIST(2, 3)), restride_layout_subsample(layout, 1, 2), "acdf");
    GIVES((LIST(2, 3)), restride_layout_flip(layout, 0), "defabc");
    GIVES((LIST(2, 3)), restride_layout_slice(layout, 1, PTRDIFF_MAX, PTRDIFF_MIN, -2), "cafd");
    GIVES((LIST(2, 3)), restride_layout_slice(layout, 1, -2, PTRDIFF_MAX, 1), "bcef");
    GIVES((LIST(2, 3)), restride_layout_select(layout, LIST(1), (size_t[]){2}), "cf");
    GIVES((LIST(2, 2, 2)), restride_layout_permute(layout, LIST(2, 0, 1)), "acegbdfh");
    GIVES((LIST(2, 2, 2)), restride_layout_transpose(layout), "aecgbfdh");
    GIVES((LIST(2, 2, 2)), restride_layout_swap_indices(layout, 0, 1, 1), "abefcdgh");
    GIVES((LIST(2, 2, 2)), restride_layout_flip_indices(layout, 1, 2), "acbdegfh");
    GIVES((LIST(2)), restride_layout_insert_axis(layout, 1), "ab");
    GIVES((LIST(2, 1)), restride_layout_remove_axis(layout, 1), "ab");
    GIVES((LIST(2, 3)), restride_layout_diagonal(layout, 0, 1), "abef");
    GIVES((LIST(2, 3)), restride_layout_offset_diagonal(layout, 1, 0, 1), "bf");
    GIVES((LIST(6, 1)), restride_layout_chop(layout, 0, 2, 1), "acebdf");
    GIVES((LIST(5)), restride_layout_windows(layout, 0, 3, 2), "abccde");
    GIVES((LIST(2, 1)), restride_layout_replicate(layout, 1, 3), "aaabbb");
    GIVES((LIST(2, 1)), restride_layout_broadcast(layout, LIST(2, 2, 2)), "aabbaabb");
    GIVES((LIST(2, 3)), restride_layout_reshape(layout, LIST(3, 2)), "abcdef");
    GIVES((LIST(2, 2)), restride_layout_tile(layout, LIST(1, 2)), "ababcdcd");
    GIVES((LIST(2, 2)), restride_layout_stretch(layout, LIST(1, 2)), "aabbccdd");
    GIVES((LIST(2, 4)), restride_layout_rebin(layout, LIST(4, 2)), "acacegeg");
}

static void questions(void) {
    restride_layout *layout, *clone;
    size_t shape[3], count;
    ptrdiff_t steps[3];
    bool answer;
    OK(restride_layout_new(LIST(2, 3), (ptrdiff_t[]){1, -1}, 4, &layout));
    OK(restride_layout_clone(layout, &clone));
    OK(restride_layout_insert_axis(clone, 1));
    OK(restride_layout_shape(clone, shape, 3));
    CHECK_VALUES(size_t, shape, 2, 1, 3);
    OK(restride_layout_steps(clone, steps, 3));
    CHECK_VALUES(ptrdiff_t, steps, 1, 0, -1);
    FAILS(restride_layout_shape(clone, shape, 2), OUT_OF_BOUNDS, "result needs 3 values, but has 2");
    OK(restride_layout_remove_axis(clone, 1));
    CHECK(!restride_layout_rank(clone, &count) && count == 2);
    restride_layout_free(clone);

    CHECK(!restride_layout_base(layout, &count) && count == 4);
    CHECK(!restride_layout_position(layout, LIST(1, 2), &count) && count == 3);
    size_t index[] = {1, 2};
    CHECK(!restride_layout_position(layout, 2, index, &index[0]) && index[0] == 3);
    FAILS(restride_layout_position(layout, LIST(1, 2), NULL), NULL_POINTER, "result");
    CHECK(!restride_layout_item_count(layout, &count) && count == 6);
    CHECK(!restride_layout_position_count(layout, &count) && count == 4);
    OK(restride_layout_crop(layout, 1, 1, 2));
    CHECK(!restride_layout_buffer_len(layout, &count) && count == 5);
    CHECK(!restride_layout_positions_are_distinct(layout, &answer) && !answer);
    FAILS(restride_layout_position(layout, LIST(2, 0), &count), INDEX, "[2, 0]");
    FAILS(restride_layout_rank(layout, NULL), NULL_POINTER, "result");
    restride_layout_free(layout);

    OK(restride_layout_fortran_order(LIST(2, 3), &layout));
    CHECK(!restride_layout_positions_are_distinct(layout, &answer) && answer);
    CHECK(!restride_layout_is_contiguous(layout, RESTRIDE_ORDER_FORTRAN, &answer) && answer);
    CHECK(!restride_layout_is_contiguous(layout, RESTRIDE_ORDER_C, &answer) && !answer);
    FAILS(restride_layout_is_contiguous(layout, 2, &answer), ARGUMENT, "2 is no order");

    const char expected[] = "axes = 2\nbase = 0\nstep = +1 +2\nsize = 2 3\n";
    char text[sizeof expected] = "";
    CHECK(!restride_layout_to_string(layout, NULL, 0, &count) && count == sizeof expected);
    FAILS(restride_layout_to_string(layout, text, count - 1, NULL), OUT_OF_BOUNDS, "result needs");
    CHECK(text[0] == '\0');
    CHECK(!restride_layout_to_string(layout, text, count, NULL) && strcmp(text, expected) == 0);
    restride_layout_free(layout);

    FAILS(restride_layout_shape(NULL, shape, 3), NULL_POINTER, "layout");
    FAILS(restride_layout_base(NULL, &count), NULL_POINTER, "layout");
    FAILS(restride_layout_item_count(NULL, &count), NULL_POINTER, "layout");
    FAILS(restride_layout_buffer_len(NULL, &count), NULL_POINTER, "layout");
    FAILS(restride_layout_position_count(NULL, &count), NULL_POINTER, "layout");
    FAILS(restride_layout_positions_are_distinct(NULL, &answer), NULL_POINTER, "layout");
}

static void nested_layouts(void) {
    restride_layout *layout = dense(LIST(2, 2));
    ptrdiff_t steps[2];
    OK(restride_layout_stretch(layout, LIST(1, 2)));
    FAILS(restride_layout_steps(layout, steps, 2), NEEDS_COPY, "[2, 4]");
    FAILS(restride_layout_diagonal(layout, 0, 1), NEEDS_COPY, "[2, 4]");
    OK(restride_layout_flip(layout, 1));
    OK(restride_layout_transpose(layout));
    OK(restride_layout_reshape(layout, LIST(8)));
    CHECK(spells(layout, "bdbdacac"));
    OK(restride_layout_slice(layout, 0, 0, 2, 1));
    CHECK(!restride_layout_steps(layout, steps, 2) && steps[0] == 2);
    restride_layout_free(layout);
}

static void refusals(void) {
    restride_layout *layout = dense(LIST(2, 3)), *made = layout;
    FAILS(restride_layout_new(LIST(2), (ptrdiff_t[]){-1}, 0, &made), OUT_OF_BOUNDS, "position -1");
    CHECK(made == NULL);
    FAILS(restride_layout_new(LIST(2), NULL, 0, &made), NULL_POINTER, "steps");
    FAILS(restride_layout_c_order(SIZE_MAX, (size_t[]){1}, &made), RANK, "limit of 64");
    FAILS(restride_layout_c_order(LIST(2), NULL), NULL_POINTER, "result");
    FAILS(restride_layout_fortran_order(LIST(1UL << 40, 1UL << 40), &made), OVERFLOW, "overflows");
    FAILS(restride_layout_clone(NULL, &made), NULL_POINTER, "layout");
    FAILS(restride_layout_flip(layout, 2), AXIS, "axis 2 is out of range for rank 2");
    FAILS(restride_layout_slice(layout, SIZE_MAX, 0, 1, 1), AXIS, "out of range for rank 2");
    FAILS(restride_layout_slice(layout, 0, 0, 1, 0), ARGUMENT, "step of axis 0");
    FAILS(restride_layout_tile(layout, LIST((size_t)-1)), OVERFLOW, "overflows");
    FAILS(restride_layout_rebin(layout, LIST(2, 4)), SHAPE, "neither a multiple nor a divisor");
    FAILS(restride_layout_permute(layout, 2, NULL), NULL_POINTER, "axes");
    CHECK(spells(layout, "abcdef"));
    restride_layout_free(layout);
    restride_layout_free(NULL);

    layout = dense(0, NULL);
    CHECK(spells(layout, "a"));
    for (int rank = 0; rank < RESTRIDE_MAX_RANK; rank++) {
        OK(restride_layout_insert_axis(layout, 0));
    }
    FAILS(restride_layout_insert_axis(layout, 0), RANK, "65 axes");
    restride_layout_free(layout);
}

static void patterns(void) {
    restride_pattern *pattern, *inverse;
    char text[40];
    OK(restride_pattern_parse("h (w p) -> w (h p)", &pattern));
    restride_layout *image = dense(LIST(2, 4));
    FAILS(restride_layout_rearrange(image, pattern), PATTERN, "h (w p) -> w (h p)");
    FAILS(restride_pattern_with_size(pattern, "q", 2), PATTERN, "`q`");
    OK(restride_pattern_with_size(pattern, "p", 2));
    GIVES((LIST(2, 4)), restride_layout_rearrange(layout, pattern), "abefcdgh");
    GIVES((LIST(1, 4)), restride_layout_rearrange_view(layout, pattern), "abcd");
    FAILS(restride_layout_rearrange_view(image, pattern), NEEDS_COPY, "(h p)");

    OK(restride_pattern_inverse(pattern, LIST(2, 4), &inverse));
    OK(restride_pattern_to_string(inverse, text, sizeof text, NULL));
    CHECK(strcmp(text, "w (h p) -> h (w p)") == 0);
    OK(restride_layout_rearrange(image, pattern));
    OK(restride_layout_rearrange(image, inverse));
    CHECK(spells(image, "abcdefgh"));
    restride_pattern_free(inverse);

    FAILS(restride_pattern_parse("h w -> h", &inverse), PATTERN, "h w -> h");
    FAILS(restride_pattern_parse("h \xff -> h \xff", &inverse), PATTERN, "^");
    FAILS(restride_pattern_parse(NULL, &inverse), NULL_POINTER, "text");
    FAILS(restride_pattern_with_size(pattern, NULL, 2), NULL_POINTER, "name");
    FAILS(restride_pattern_inverse(NULL, LIST(2, 4), &inverse), NULL_POINTER, "pattern");
    FAILS(restride_pattern_to_string(pattern, NULL, 0, NULL), NULL_POINTER, "result");
    FAILS(restride_layout_rearrange(image, NULL), NULL_POINTER, "pattern");
    restride_pattern_free(inverse);
    restride_pattern_free(pattern);
    restride_layout_free(image);
}

int main(void) {
    CHECK(strcmp(restride_error_message(), "") == 0);
    operations();
    questions();
    nested_layouts();
    refusals();
    patterns();
    return 0;
}
