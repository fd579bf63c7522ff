/*
 * Heat spreading over a plate, written as u[i][j] through pointer tables. Lower bounds of -1 put
 * the cold border at indices -1 and N, so the stencil needs no special case.
 *
 *     cc stencil.c $(pkg-config --cflags --libs restride) -o stencil
 */
#include <restride.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 5, STEPS = 3 };

static void check(restride_status status) {
    if (status != RESTRIDE_OK) {
        fprintf(stderr, "%s\n", restride_error_message());
        exit(1);
    }
}

int main(void) {
    static double cells[2 * (N + 2) * (N + 2)];
    const size_t shape[] = {2, N + 2, N + 2}; /* Two plates, which take turns. */
    const ptrdiff_t lower_bounds[] = {0, -1, -1};

    restride_layout *layout;
    restride_pointer_table *table;
    check(restride_layout_c_order(3, shape, &layout));
    check(restride_pointer_table_new(cells, sizeof cells, layout, sizeof(double), lower_bounds,
                                     &table));
    double ***plates = restride_pointer_table_root(table);

    plates[0][N / 2][N / 2] = 125;
    for (int step = 0; step < STEPS; step++) {
        double **u = plates[step % 2], **next = plates[(step + 1) % 2];
        for (int i = 0; i < N; i++) {
            for (int j = 0; j < N; j++) {
                next[i][j] = (u[i][j] + u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) / 5;
            }
        }
    }
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) {
            printf("%3.0f", plates[STEPS % 2][i][j]);
        }
        printf("\n");
    }

    restride_pointer_table_free(table);
    restride_layout_free(layout);
    return 0;
}
