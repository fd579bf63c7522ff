/*
 * Array replication with the interface of PV-WAVE's alibRepArray, from restride.
 *
 * The last letter of a function's name is its type of item. A negative count, a size that
 * overflows or a null array that should hold items prints one line on standard error and exits
 * with status 1.
 */
#ifndef RESTRIDE_ALIB_H
#define RESTRIDE_ALIB_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int64_t wvlong;
typedef unsigned char UCHAR;
typedef struct { float real, imag; } COMPLEX;
typedef struct { double real, imag; } DCOMPLEX;

/* Optional, and ignores its arguments. RESTRIDE_NUM_THREADS caps the number of threads. */
void alibinit(void *, void *, void *, void *);

/*
 * Fills q with copies of p. The two may overlap.
 *
 *   d           items in p   shape of q   value
 *   0           m            (n, m)       q[r][i] = p[i]
 *   1 or more   m            (d, m, n)    q[r][i][k] = p[i]
 *   negative    m * n        (m, -d, n)   q[i][r][k] = p[i * n + k]
 */
void alibRepArrayb(wvlong d, wvlong m, wvlong n, UCHAR *p, UCHAR *q);
void alibRepArrays(wvlong d, wvlong m, wvlong n, short *p, short *q);
void alibRepArrayi(wvlong d, wvlong m, wvlong n, int *p, int *q);
void alibRepArrayl(wvlong d, wvlong m, wvlong n, wvlong *p, wvlong *q);
void alibRepArrayf(wvlong d, wvlong m, wvlong n, float *p, float *q);
void alibRepArrayd(wvlong d, wvlong m, wvlong n, double *p, double *q);
void alibRepArrayc(wvlong d, wvlong m, wvlong n, COMPLEX *p, COMPLEX *q);
void alibRepArrayz(wvlong d, wvlong m, wvlong n, DCOMPLEX *p, DCOMPLEX *q);

/* Stores start + k * increment in out[k], for k from 0 to n - 1. Integers wrap. */
void alibIndexb(wvlong n, UCHAR start, UCHAR increment, UCHAR *out);
void alibIndexs(wvlong n, short start, short increment, short *out);
void alibIndexi(wvlong n, int start, int increment, int *out);
void alibIndexl(wvlong n, wvlong start, wvlong increment, wvlong *out);
void alibIndexf(wvlong n, float start, float increment, float *out);
void alibIndexd(wvlong n, double start, double increment, double *out);
void alibIndexc(wvlong n, COMPLEX start, COMPLEX increment, COMPLEX *out);
void alibIndexz(wvlong n, DCOMPLEX start, DCOMPLEX increment, DCOMPLEX *out);

/*
 * Prints an (m, n, p, q) array on standard output: q values to a line, and a line break before
 * each p lines. `format` is given to printf with one value at a time, or with a complex value's
 * two parts as doubles, and must include any spacing. NULL gives aligned columns.
 */
void alibPrintArrayb(wvlong m, wvlong n, wvlong p, wvlong q, UCHAR *array, const char *format);
void alibPrintArrays(wvlong m, wvlong n, wvlong p, wvlong q, short *array, const char *format);
void alibPrintArrayi(wvlong m, wvlong n, wvlong p, wvlong q, int *array, const char *format);
void alibPrintArrayl(wvlong m, wvlong n, wvlong p, wvlong q, wvlong *array, const char *format);
void alibPrintArrayf(wvlong m, wvlong n, wvlong p, wvlong q, float *array, const char *format);
void alibPrintArrayd(wvlong m, wvlong n, wvlong p, wvlong q, double *array, const char *format);
void alibPrintArrayc(wvlong m, wvlong n, wvlong p, wvlong q, COMPLEX *array, const char *format);
void alibPrintArrayz(wvlong m, wvlong n, wvlong p, wvlong q, DCOMPLEX *array, const char *format);

#ifdef __cplusplus
}
#endif

#endif
