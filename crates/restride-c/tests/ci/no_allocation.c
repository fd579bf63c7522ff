/* Makes each call that belongs in an inner loop. Valgrind must then count no allocation. */
#include <indexing_descr.h>

static ix_pos_t total;

static bool_t add(const ix_index_t ix[], ix_pos_t pA, ix_pos_t pB, ix_pos_t pC) {
    (void)ix, (void)pB, (void)pC;
    total += pA;
    return FALSE;
}

int main(void) {
    ix_descr_t D = ix_descr_from_sizes(6, (ix_size_t[]){2, 2, 2, 2, 2, 2});
    ix_index_t ix[6] = {0};
    do total += ix_descr_position(&D, ix); while (!ix_descr_next(&D, ix, NULL));
    ix_descr_indices_last(&D, ix);
    do total += ix_descr_position(&D, ix); while (!ix_descr_prev(&D, ix, NULL));
    ix_descr_enum(add, ix_order_F, TRUE, &D, &D, NULL);
    return total != 3 * (63 * 64 / 2);
}
