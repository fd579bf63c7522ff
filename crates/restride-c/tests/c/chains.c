/* The conversions and chains of restride.h. */
#include <math.h>

#include "status.h"

static void each_type(void) {
    /* The number 1 in each type, with its most significant byte first. */
    static const struct { int dtype; size_t size; unsigned char one[16]; } types[] = {
        {RESTRIDE_BOOL, 1, {1}},           {RESTRIDE_INT8, 1, {1}},
        {RESTRIDE_UINT8, 1, {1}},          {RESTRIDE_INT16, 2, {0, 1}},
        {RESTRIDE_UINT16, 2, {0, 1}},      {RESTRIDE_INT32, 4, {[3] = 1}},
        {RESTRIDE_UINT32, 4, {[3] = 1}},   {RESTRIDE_INT64, 8, {[7] = 1}},
        {RESTRIDE_UINT64, 8, {[7] = 1}},   {RESTRIDE_FLOAT16, 2, {0x3C}},
        {RESTRIDE_BFLOAT16, 2, {0x3F, 0x80}},  {RESTRIDE_FLOAT32, 4, {0x3F, 0x80}},
        {RESTRIDE_FLOAT64, 8, {0x3F, 0xF0}},   {RESTRIDE_COMPLEX64, 8, {0x3F, 0x80}},
        {RESTRIDE_COMPLEX128, 16, {0x3F, 0xF0}},
        {RESTRIDE_FLOAT8_E4M3FN, 1, {0x38}},   {RESTRIDE_FLOAT8_E5M2, 1, {0x3C}},
    };
    restride_layout *single = dense(LIST(1));
    for (size_t nth = 0; nth < COUNT(types); nth++) {
        unsigned char item[16] = {0};
        int dtype = types[nth].dtype;
        OK(restride_astype("\1\0", 2, single, RESTRIDE_INT16 | RESTRIDE_LITTLE_ENDIAN, item,
                           types[nth].size, single, dtype | RESTRIDE_BIG_ENDIAN, NULL, 0));
        CHECK(memcmp(item, types[nth].one, sizeof item) == 0);
        if (dtype >= RESTRIDE_INT8 && dtype <= RESTRIDE_UINT64) {
            double value;
            memset(item, 0xFF, sizeof item);
            OK(restride_astype(item, 16, single, dtype, &value, 8, single, RESTRIDE_FLOAT64, NULL, 0));
            CHECK((value == -1) == (dtype <= RESTRIDE_INT64));
        }
    }
    restride_layout_free(single);
}

static void conversions(void) {
    const unsigned char pixels[] = {10, 20, 30, 40, 50, 60};
    float planes[6];
    restride_layout *from = dense(LIST(2, 3)), *to = dense(LIST(3, 2));
    restride_astype_options how = {.scale = {3, (double[]){1, 0.5, 2}, 0}, .bias = {1, (double[]){-1}, 0}};
    OK(restride_layout_transpose(from));
    OK(restride_astype(pixels, 6, from, RESTRIDE_UINT8, planes, 24, to, RESTRIDE_FLOAT32, &how, 0));
    CHECK_VALUES(float, planes, 9, 39, 9, 24, 59, 119);

    signed char bytes[6];
    const float edges[] = {-300, 2.5f, 3.5f, -1.9f, NAN, 300};
    OK(restride_astype(edges, 24, to, RESTRIDE_FLOAT32, bytes, 6, to, RESTRIDE_INT8, NULL, 0));
    CHECK_VALUES(signed char, bytes, -128, 2, 3, -1, 0, 127);
    OK(restride_astype(edges, 24, to, RESTRIDE_FLOAT32, bytes, 6, to, RESTRIDE_INT8,
                       &(restride_astype_options){.saturate = true}, 0));
    CHECK_VALUES(signed char, bytes, -128, 2, 4, -2, 0, 127);

    /* Widening within one buffer. */
    short wide[6];
    memcpy(wide, pixels, 6);
    OK(restride_astype(wide, 6, to, RESTRIDE_UINT8, wide, 12, to, RESTRIDE_INT16, NULL, 0));
    CHECK_VALUES(short, wide, 10, 20, 30, 40, 50, 60);

    const int u8 = RESTRIDE_UINT8, f32 = RESTRIDE_FLOAT32;
    FAILS(restride_astype(pixels, 6, from, 0, planes, 24, to, f32, NULL, 0), TYPE, "source_dtype is 0");
    FAILS(restride_astype(pixels, 6, from, u8, planes, 24, to, f32 | 768, NULL, 0), TYPE, "destination_dtype");
    FAILS(restride_astype(pixels, 48, from, RESTRIDE_COMPLEX64, planes, 24, to, f32, NULL, 0), TYPE, "complex");
    FAILS(restride_astype(pixels, 5, from, u8, planes, 24, to, f32, NULL, 0), OUT_OF_BOUNDS, "source needs 6");
    FAILS(restride_astype(pixels, 6, from, u8, planes, 23, to, f32, NULL, 0), OUT_OF_BOUNDS, "destination needs 24");
    how.scale.axis = 1;
    FAILS(restride_astype(pixels, 6, from, u8, planes, 24, to, f32, &how, 0), SHAPE, "3");
    how.scale.axis = SIZE_MAX;
    FAILS(restride_astype(pixels, 6, from, u8, planes, 24, to, f32, &how, 0), AXIS, "");
    how.scale.values = NULL;
    FAILS(restride_astype(pixels, 6, from, u8, planes, 24, to, f32, &how, 0), NULL_POINTER, "scale is");
    how = (restride_astype_options){.reserved = {[3] = 1}};
    FAILS(restride_astype(pixels, 6, from, u8, planes, 24, to, f32, &how, 0), ARGUMENT, "reserved");
    CHECK(planes[0] == 9);
    restride_layout_free(from);
    restride_layout_free(to);
}

/* A chain over a dense array of letters. */
static restride_chain *letters(size_t rank, const size_t *shape) {
    restride_layout *layout = dense(rank, shape);
    restride_chain *chain;
    OK(restride_chain_new_opaque(layout, 1, &chain));
    restride_layout_free(layout);
    return chain;
}

/* Whether the chain turns small and then capital letters into this text. It frees the chain. */
static int gives(restride_chain *chain, size_t sources, const char *expected) {
    restride_plan *plan;
    char text[64] = "";
    OK(restride_chain_plan(chain, NULL, 0, &plan));
    restride_chain_free(chain);
    OK(restride_plan_run_lists(plan, sources, (const void *[]){"abcdef", "ABCDEF"}, (size_t[]){6, 6}, 1, (void *[]){text}, 63, NULL));
    restride_plan_free(plan);
    return strcmp(text, expected) == 0;
}

static void operations(void) {
    const char *padded[] = {"..abc.", "aaabcc", "cbabcb", "baabcc", "bcabca"};
    const int modes[] = {RESTRIDE_PAD_CONSTANT, RESTRIDE_PAD_EDGE, RESTRIDE_PAD_REFLECT,
                         RESTRIDE_PAD_SYMMETRIC, RESTRIDE_PAD_WRAP};
    restride_chain *chain, *other;
    for (size_t nth = 0; nth < COUNT(modes); nth++) {
        chain = letters(LIST(3));
        OK(restride_chain_pad(chain, LIST(2), (size_t[]){1}, modes[nth], "."));
        CHECK(gives(chain, 1, padded[nth]));
    }

    chain = letters(LIST(1, 3));
    FAILS(restride_chain_pad_channels(chain, LIST(1, 0), (size_t[]){1, 0}, 1, 2, "RG"), SHAPE, "not 2");
    OK(restride_chain_pad_channels(chain, LIST(1, 0), (size_t[]){1, 0}, 1, 3, "RGB"));
    CHECK(gives(chain, 1, "RGBabcRGB"));

    chain = letters(LIST(2, 3));
    OK(restride_chain_roll(chain, 1, -1));
    OK(restride_chain_clone(chain, &other));
    OK(restride_chain_take(chain, 1, 3, (ptrdiff_t[]){-1, 0, 0}));
    OK(restride_chain_repeat(chain, 0, 2, (size_t[]){1, 2}));
    FAILS(restride_chain_repeat(chain, 0, 1, (size_t[]){SIZE_MAX}), OVERFLOW, "counts[0]");
    FAILS(restride_chain_take(chain, 1, 1, (ptrdiff_t[]){3}), INDEX, "3");
    FAILS(restride_chain_take(chain, 1, SIZE_MAX, (ptrdiff_t[]){3}), OVERFLOW, "indices");
    FAILS(restride_chain_roll(chain, SIZE_MAX, 1), AXIS, "");
    FAILS(restride_chain_roll(NULL, 0, 1), NULL_POINTER, "chain is");
    FAILS(restride_chain_pad(chain, LIST(1, 1), (size_t[]){1, 1}, 5, NULL), ARGUMENT, "mode is 5");
    FAILS(restride_chain_pad(chain, LIST(1), (size_t[]){1}, 0, NULL), SHAPE, "2 axes");
    FAILS(restride_chain_astype(chain, RESTRIDE_FLOAT32, NULL), TYPE, "");
    CHECK(gives(chain, 1, "abbdeedee"));

    restride_layout *layout;
    restride_pattern *pattern;
    OK(restride_chain_layout(other, &layout));
    OK(restride_layout_crop(layout, 1, 1, 2));
    OK(restride_layout_tile(layout, LIST(1, 2)));
    OK(restride_chain_view(other, layout));
    OK(restride_pattern_parse("h w -> (w h)", &pattern));
    OK(restride_chain_rearrange(other, pattern));
    CHECK(gives(other, 1, "cfadcfad"));
    OK(restride_chain_new(layout, RESTRIDE_UINT8, &chain));
    CHECK(gives(chain, 1, "bcbcefef"));
    chain = letters(LIST(5));
    FAILS(restride_chain_view(chain, layout), OUT_OF_BOUNDS, "");
    restride_chain_free(chain);
    restride_layout_free(layout);
    restride_pattern_free(pattern);
}

static void joins_and_plans(void) {
    restride_chain *wide = letters(LIST(2, 3)), *narrow = letters(LIST(2, 1)), *joined;
    FAILS(restride_chain_stack(2, (restride_chain *[]){wide, narrow}, 0, &joined), SHAPE, "");
    FAILS(restride_chain_stack(2, (restride_chain *[]){wide, NULL}, 0, &joined), NULL_POINTER, "parts[1] is");
    OK(restride_chain_concatenate(2, (restride_chain *[]){wide, narrow}, 1, &joined));
    CHECK(gives(joined, 2, "abcAdefB"));
    OK(restride_chain_stack(2, (restride_chain *[]){wide, wide}, 2, &joined));
    CHECK(gives(joined, 2, "aAbBcCdDeEfF"));
    OK(restride_chain_stack_padded(2, (restride_chain *[]){wide, narrow}, 0, ".", &joined));
    CHECK(gives(joined, 2, "abcdefA..B.."));
    restride_chain_free(wide);
    restride_chain_free(narrow);

    /* One plan converts and pads many buffers, into every second item. */
    restride_layout *pair = dense(LIST(2)), *spaced = dense(LIST(6));
    restride_chain *chain;
    restride_plan *plan;
    char text[2000];
    OK(restride_chain_new(pair, RESTRIDE_INT16, &chain));
    OK(restride_chain_astype(chain, RESTRIDE_FLOAT64, &(restride_astype_options){.scale = {1, (double[]){0.5}, 0}}));
    OK(restride_chain_pad(chain, LIST(0), (size_t[]){1}, RESTRIDE_PAD_CONSTANT, &(double){-1}));
    FAILS(restride_chain_plan(chain, spaced, 1, &plan), SHAPE, "[6]");
    OK(restride_layout_subsample(spaced, 0, 2));
    OK(restride_chain_plan(chain, spaced, 1, &plan));
    CHECK(!restride_plan_to_string(plan, text, sizeof text, NULL) && strstr(text, "passes: 1"));
    double result[5] = {0};
    for (short nth = 0; nth < 3; nth++) {
        const void *source = (short[]){nth, 7};
        FAILS(restride_plan_run_lists(plan, 1, &source, &(size_t){3}, 1, (void *[]){result}, 40, NULL), OUT_OF_BOUNDS, "sources[0] needs 4");
        FAILS(restride_plan_run_lists(plan, 0, NULL, NULL, 1, (void *[]){result}, 40, NULL), ARGUMENT, "has 1 sources, not 0");
        OK(restride_plan_run_lists(plan, 1, &source, &(size_t){4}, 1, (void *[]){result}, 40, NULL));
        CHECK_VALUES(double, result, nth / 2.0, 0, 3.5, 0, -1);
    }
    restride_plan_free(plan);
    restride_chain_free(chain);
    restride_layout_free(pair);
    restride_layout_free(spaced);
}

static void converted_channels(void) {
    restride_layout *frames = dense(LIST(3, 2)), *channel = dense(LIST(3));
    restride_chain *chain;
    restride_plan *plan;
    const short sound[] = {1, -1, 2, -2, 3, -3};
    float left[3], right[3];
    OK(restride_chain_new(frames, RESTRIDE_INT16, &chain));
    OK(restride_chain_astype(chain, RESTRIDE_FLOAT32, NULL));
    FAILS(restride_chain_plan_channels(chain, 2, NULL, 1, &plan), AXIS, "2");
    FAILS(restride_chain_plan_channels(chain, 0, channel, 1, &plan), SHAPE, "[3]");
    OK(restride_layout_flip(channel, 0));
    OK(restride_chain_plan_channels(chain, 1, channel, 1, &plan));
    FAILS(restride_plan_run(plan, sound, sizeof sound, left, sizeof left), ARGUMENT, "to 2, not");
    OK(restride_plan_run_lists(plan, 1, (const void *[]){sound}, (size_t[]){sizeof sound},
                               2, (void *[]){left, right}, sizeof left, NULL));
    CHECK_VALUES(float, left, 3, 2, 1);
    CHECK_VALUES(float, right, -3, -2, -1);
    restride_plan_free(plan);
    restride_chain_free(chain);
    restride_layout_free(frames);
    restride_layout_free(channel);
}

int main(void) {
    each_type();
    conversions();
    operations();
    joins_and_plans();
    converted_channels();
    return 0;
}
