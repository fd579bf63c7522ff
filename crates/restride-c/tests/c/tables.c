/* The pointer tables of restride.h. */
#include "status.h"

static void own_tables(void) {
    short items[2][3][5];
    restride_layout *layout = dense(LIST(2, 3, 5));
    OK(restride_layout_flip(layout, 1));
    OK(restride_layout_crop(layout, 2, 1, 4));

    restride_pointer_table *table, *bounded;
    void *memory[8], *root;
    size_t count, all = sizeof items, size = sizeof(short);
    CHECK(!restride_pointer_table_pointer_count(layout, &count) && count == 8);
    OK(restride_pointer_table_new(items, all, layout, size, NULL, &table));
    OK(restride_pointer_table_new(items, all, layout, size, (ptrdiff_t[]){1, -1, 10}, &bounded));
    OK(restride_pointer_table_build_in(items, all, layout, size, NULL, memory, 8, &root));
    short ***a = restride_pointer_table_root(table), ***b = restride_pointer_table_root(bounded), ***c = root;
    for (int at = 0; at < 2 * 3 * 4; at++) {
        int i = at / 12, j = at / 4 % 3, k = at % 4;
        short *item = &items[i][2 - j][k + 1];
        CHECK(&a[i][j][k] == item && &b[i + 1][j - 1][k + 10] == item && &c[i][j][k] == item);
    }
    CHECK(root == memory && restride_pointer_table_data(bounded) == &items[0][2][1]);
    restride_pointer_table_free(table);
    restride_pointer_table_free(bounded);

    FAILS(restride_pointer_table_build_in(items, all, layout, size, NULL, memory, 7, &root),
          OUT_OF_BOUNDS, "8 pointers");
    FAILS(restride_pointer_table_build_in(items, all, layout, size, NULL, NULL, 8, &root),
          NULL_POINTER, "memory");
    FAILS(restride_pointer_table_new(items, all - 1, layout, size, NULL, &table),
          OUT_OF_BOUNDS, "data needs 60 bytes");
    FAILS(restride_pointer_table_new(items, all, layout, 0, NULL, &table), ARGUMENT, "item_size");
    FAILS(restride_pointer_table_new(NULL, all, layout, size, NULL, &table), NULL_POINTER, "data");
    OK(restride_layout_flip(layout, 2));
    FAILS(restride_pointer_table_new(items, all, layout, size, NULL, &table),
          NEEDS_COPY, "contiguous");
    FAILS(restride_pointer_table_pointer_count(layout, &count), NEEDS_COPY, "contiguous");
    CHECK(restride_pointer_table_root(table) == NULL && blames("restride_pointer_table_root", "null"));
    CHECK(restride_pointer_table_data(table) == NULL && blames("restride_pointer_table_data", "null"));
    restride_pointer_table_free(table);
    restride_layout_free(layout);

    layout = dense(LIST(1UL << 58, 0));
    FAILS(restride_pointer_table_new(NULL, 0, layout, size, NULL, &table),
          ALLOCATION, "cannot allocate");
    restride_layout_free(layout);
}

static void foreign_tables(void) {
    short frames[] = {1, -1, 2, -2, 3, -3}, left[3], right[3], *channels[] = {left, right};
    size_t all = sizeof frames, size = sizeof(short);
    restride_layout *layout = dense(LIST(3, 2));
    OK(restride_layout_transpose(layout));
    OK(restride_copy_to_table(frames, all, layout, channels, 1, size, 0));
    CHECK_VALUES(short, left, 1, 2, 3);
    CHECK_VALUES(short, right, -1, -2, -3);

    OK(restride_layout_flip(layout, 1));
    OK(restride_copy_from_table(channels, 1, frames, all, layout, size, 0));
    CHECK_VALUES(short, frames, 3, -3, 2, -2, 1, -1);

    FAILS(restride_copy_from_table(channels, 1, frames, all - 1, layout, size, 0),
          OUT_OF_BOUNDS, "destination");
    FAILS(restride_copy_from_table(channels, 3, frames, all, layout, size, 0), SHAPE, "3 levels");
    FAILS(restride_copy_to_table(frames, all, layout, NULL, 1, size, 0), NULL_POINTER, "table");
    channels[1] = NULL;
    OK(restride_layout_flip(layout, 1));
    FAILS(restride_copy_to_table(frames, all, layout, channels, 1, size, 0),
          ARGUMENT, "table[1] is a null");
    CHECK_VALUES(short, left, 1, 2, 3);
    restride_layout_free(layout);
}

int main(void) {
    own_tables();
    foreign_tables();
    return 0;
}
