// Each header links from C++, also where TRUE and FALSE are another library's macros.
#define FALSE 0
#define TRUE 1

#include <alib.h>
#include <esps/esps.h>
#include <indexing_descr.h>
#include <restride.h>

#include "check.h"

int main() {
    long dim[] = {2, 2};
    auto rows = reinterpret_cast<short **>(arr_alloc(2, dim, SHORT, 0));
    alibIndexs(4, 1, 1, rows[0]);
    CHECK(rows[1][1] == 4);
    arr_free(reinterpret_cast<char *>(rows), 2, SHORT, 0);

    CHECK(restride_layout_flip(nullptr, 0) == RESTRIDE_ERROR_NULL_POINTER);

    const ix_size_t size = 3;
    ix_descr_t vector = ix_descr_from_sizes(1, &size);
    auto thrower = [](const ix_index_t *, ix_pos_t position, ix_pos_t, ix_pos_t) -> bool_t {
        throw position;
    };
    try {
        ix_descr_enum(thrower, ix_order_L, TRUE, &vector, nullptr, nullptr);
    } catch (ix_pos_t position) {
        return position != 2;
    }
    return 1;
}
