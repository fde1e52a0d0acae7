/* FFTs of lengths with no prime factor above 7. They keep no tables: every twiddle factor is a power of one root.
 *
 * A complex array is its real parts and, `gap` floats on, its imaginary parts. Each is followed by 16 spare floats.
 */
#include "kernels.h"

typedef struct {
    double re, im;
} Complex;
typedef struct {
    vec re, im;
} Complexes;

INLINE Complex times(Complex a, Complex b) { return (Complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
INLINE Complexes spread(Complex a) { return (Complexes){splat((float)a.re), splat((float)a.im)}; }
INLINE Complexes load_complex(const float *from, int gap) { return (Complexes){load(from), load(from + gap)}; }
INLINE void store_complex(float *to, int gap, Complexes a) { store(to, a.re), store(to + gap, a.im); }
INLINE Complexes plus(Complexes a, Complexes b) { return (Complexes){a.re + b.re, a.im + b.im}; }
INLINE Complexes minus(Complexes a, Complexes b) { return (Complexes){a.re - b.re, a.im - b.im}; }
INLINE Complexes times_minus_i(Complexes a) { return (Complexes){a.im, -a.re}; }
INLINE Complexes turned(Complexes a, Complexes b) {
    return (Complexes){mul_add(a.re, b.re, -(a.im * b.im)), mul_add(a.re, b.im, a.im * b.re)};
}
INLINE Complexes add_scaled(Complexes sum, Complexes a, float scale) {
    return (Complexes){mul_add(a.re, splat(scale), sum.re), mul_add(a.im, splat(scale), sum.im)};
}

/* The DFT of `radix` values. */
INLINE void butterfly(int radix, Complexes *out, const Complexes *in) {
    static const float cosines[][7] = {
        {1, -0.5f, -0.5f},
        {1, 0.30901699f, -0.80901699f, -0.80901699f, 0.30901699f},
        {1, 0.62348980f, -0.22252093f, -0.90096887f, -0.90096887f, -0.22252093f, 0.62348980f}};
    static const float sines[][7] = {
        {0, 0.86602540f, -0.86602540f},
        {0, 0.95105652f, 0.58778525f, -0.58778525f, -0.95105652f},
        {0, 0.78183148f, 0.97492791f, 0.43388374f, -0.43388374f, -0.97492791f, -0.78183148f}};
    if (radix == 2) {
        out[0] = plus(in[0], in[1]), out[1] = minus(in[0], in[1]);
    } else if (radix == 4) {
        Complexes a = plus(in[0], in[2]), b = minus(in[0], in[2]);
        Complexes c = plus(in[1], in[3]), d = times_minus_i(minus(in[1], in[3]));
        out[0] = plus(a, c), out[1] = plus(b, d), out[2] = minus(a, c), out[3] = minus(b, d);
    } else {
        out[0] = in[0];
        UNROLLED for (int k = 1; k <= radix / 2; k++) {
            Complexes even = in[0], odd = {splat(0), splat(0)};
            UNROLLED for (int j = 1; j <= radix / 2; j++) {
                even = add_scaled(even, plus(in[j], in[radix - j]), cosines[radix / 2 - 1][j * k % radix]);
                odd = add_scaled(odd, minus(in[j], in[radix - j]), sines[radix / 2 - 1][j * k % radix]);
            }
            out[0] = plus(out[0], plus(in[k], in[radix - k]));
            out[k] = plus(even, times_minus_i(odd)), out[radix - k] = minus(even, times_minus_i(odd));
        }
    }
}

/* One pass of Stockham's FFT: [radix, groups, run] -> [groups, radix, run]. Returns root^radix.
 * A run shorter than a vector spills into the next one, which is written after it. */
INLINE Complex fft_pass(int radix, float *y, const float *x, int gap, int groups, int run, Complex root) {
    Complex turn = {1, 0}, next_root = root;
    for (int group = 0; group < groups; group++, turn = times(turn, root)) {
        Complexes twiddles[7], in[7], out[7];
        twiddles[1] = spread(turn);
        UNROLLED for (int k = 2; k < radix; k++) twiddles[k] = turned(twiddles[k / 2], twiddles[k - k / 2]);
        EACH_VECTOR(i, run) {
            UNROLLED for (int k = 0; k < radix; k++) in[k] = load_complex(x + (k * groups + group) * run + i, gap);
            butterfly(radix, out, in);
            if (group) UNROLLED for (int k = 1; k < radix; k++) out[k] = turned(out[k], twiddles[k]);
            UNROLLED for (int k = 0; k < radix; k++) store_complex(y + (group * radix + k) * run + i, gap, out[k]);
        }
    }
    for (int k = 1; k < radix; k++) next_root = times(next_root, root);
    return next_root;
}

INLINE void swap(float **a, float **b) {
    float *was_a = *a;
    *a = *b, *b = was_a;
}

/* Transforms each column of *x [n, columns], given the n-th root of unity. Leaves the result in *x, by swapping. */
KERNEL void fft_columns(float **x, float **spare, int gap, int n, int columns, Complex root) {
    while (n > 1) {
        int radix = n % 4 == 0 ? 4 : n % 5 == 0 ? 5 : n % 2 == 0 ? 2 : n % 3 == 0 ? 3 : 7;
        n /= radix;
        switch (radix) {
        case 2: root = fft_pass(2, *spare, *x, gap, n, columns, root); break;
        case 3: root = fft_pass(3, *spare, *x, gap, n, columns, root); break;
        case 4: root = fft_pass(4, *spare, *x, gap, n, columns, root); break;
        case 5: root = fft_pass(5, *spare, *x, gap, n, columns, root); break;
        default: root = fft_pass(7, *spare, *x, gap, n, columns, root);
        }
        columns *= radix;
        swap(x, spare);
    }
}

/* Multiplies element n of each row by root^n. A row is its real parts and then its imaginary parts. */
KERNEL void twist(float *out, const float *x, int x_row, int rows, int bins, Complex root) {
    Complexes lanes = {splat(1), splat(0)};
    Complex turn = {1, 0}, first_step = turn, step = root;
    UNROLLED for (int bit = 1; bit < LANES; bit *= 2, step = times(step, step)) { /* Lane n gets root^n. */
        vec halves = counting() * (0.5f / bit), is_set = vec_floor(2 * (halves - vec_floor(halves)));
        Complexes further = turned(lanes, spread(step));
        lanes = (Complexes){where(is_set, further.re, lanes.re), where(is_set, further.im, lanes.im)};
    }
    for (int i = 0; i <= (bins - 1) % LANES; i++) first_step = times(first_step, root);
    EACH_VECTOR(i, bins) {
        Complexes turns = turned(lanes, spread(turn));
        for (int row = 0; row < rows; row++)
            store_complex(out + row * 2 * bins + i, bins, turned(load_complex(x + row * x_row + i, bins), turns));
        turn = times(turn, i ? step : first_step);
    }
}

/* Multiplies the imaginary parts by `sign`. Returns where the next row goes. */
INLINE float *copy_rows(float *to, const float *from, int from_row, int gap, int rows, int columns, float sign) {
    for (int row = 0; row < rows; row++, to += columns) {
        const float *x = from + row * from_row;
        EACH_VECTOR(i, columns) store_complex(to + i, gap, (Complexes){load(x + i), load(x + gap + i) * sign});
    }
    return to;
}

/* The FFT's rows are the even bins going up, then the conjugates of the odd bins coming down.
 * Puts them in order; or with `inverse`, makes their conjugates from bins that are in order. */
KERNEL void reorder(float **x, float **spare, int gap, int bins, int columns, int inverse) {
    float *to = *spare;
    if (inverse) {
        to = copy_rows(to, *x, 2 * columns, gap, (bins + 1) / 2, columns, -1);
        copy_rows(to, *x + (bins / 2 * 2 - 1) * columns, -2 * columns, gap, bins / 2, columns, 1);
    } else {
        for (int n = 0; 2 * n < bins; n++) {
            to = copy_rows(to, *x + n * columns, 0, gap, 1, columns, 1);
            if (2 * n + 1 < bins) to = copy_rows(to, *x + (bins - 1 - n) * columns, 0, gap, 1, columns, -1);
        }
    }
    swap(x, spare);
}

/* The unscaled transform on the half-bin grid, or its transpose, of rows of 2 * bins floats. Going forward, each row's
 * second half must come negated: the halves then make one complex signal of half the length.
 * The rows lie side by side in the vectors. The root of unity is the (4 * bins)-th, and `work` has room for
 * 4 * (bins * rows + 16) floats. With fewer than 16 bins, it writes up to a vector past `out`. */
KERNEL void half_bin_dft(float *out, const float *in, int in_row, int rows, int bins, int inverse, double root_re,
                         double root_im, float *work) {
    int gap = bins * rows + 16;
    float *x = work, *spare = work + 2 * gap;
    Complex root = {root_re, root_im}, squared = times(root, root);
    if (!inverse) {
        twist(spare, in, in_row, rows, bins, root);
        in = spare, in_row = 2 * bins;
    }
    for (int half = 0; half < 2; half++) transpose(x + half * gap, rows, in + half * bins, in_row, rows, bins);
    if (inverse) reorder(&x, &spare, gap, bins, rows, 1);
    fft_columns(&x, &spare, gap, bins, rows, times(squared, squared));
    if (!inverse) reorder(&x, &spare, gap, bins, rows, 0);
    float *to = inverse ? spare : out;
    for (int half = 0; half < 2; half++) transpose(to + half * bins, 2 * bins, x + half * gap, rows, bins, rows);
    if (inverse) twist(out, spare, 2 * bins, rows, bins, root);
}

/* One complex FFT of rows * columns points, in place, by the four-step method, which fills the vectors.
 * It takes the root of unity for that length. `work` is as large as `data`, and 2 * columns + 16 floats more. */
KERNEL void long_fft(float *data, int rows, int columns, double root_re, double root_im, float *work) {
    int gap = rows * columns + 16;
    float *x = data, *spare = work, *turns = work + 2 * gap;
    Complex root = {root_re, root_im}, turn = {1, 0}, row_root = turn;
    for (int row = 0; row < rows; row++) row_root = times(row_root, root);
    for (int column = 0; column < columns; column++, turn = times(turn, root))
        turns[column] = (float)turn.re, turns[columns + column] = (float)turn.im;
    fft_columns(&x, &spare, gap, rows, columns, turn);
    EACH_VECTOR(i, columns) {
        Complexes step = load_complex(turns + i, columns), twiddle = {splat(1), splat(0)};
        for (int at = i; at < rows * columns; at += columns, twiddle = turned(twiddle, step))
            store_complex(spare + at, gap, turned(load_complex(x + at, gap), twiddle));
    }
    for (int half = 0; half < 2; half++) transpose(x + half * gap, rows, spare + half * gap, columns, rows, columns);
    fft_columns(&x, &spare, gap, columns, rows, row_root);
    if (x != data) memcpy(data, x, 2 * gap * sizeof *x);
}
