/* Loses the items of some tables, to show that a leak checker sees the library's blocks. */
#include <esps/esps.h>

int main(void) {
    long dim[] = {2, 3, 5};
    /* A checker may miss the last block, whose address can linger in a register. */
    for (int table = 0; table < 4; table++) {
        arr_free(arr_alloc(3, dim, FLOAT, 0), 2, FLOAT, 1);
    }
    return 0;
}
