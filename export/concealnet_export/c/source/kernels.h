/* The operations that are more than a loop over elements. Each `_row` is the distance between two rows. */
#include "vectors.h"

/* Products work on tiles of 16 columns, several at once: from as many rows, or side by side in one row. */
#define TILE 16
#define TILE_VECTORS (TILE / LANES)
#if LANES > 4 || (LANES == 4 && defined(__aarch64__))
#define TILES 4
#elif LANES == 4
#define TILES 2
#else
#define TILES 1
#endif
#define RUN_VECTORS (TILES * TILE_VECTORS)

INLINE float largest(const float *x, int n) {
    if (n >= LANES) {
        vec top = load(x);
        EACH_VECTOR(i, n) top = maximum(top, load(x + i));
        return lane_max(top);
    }
    float top = x[0];
    for (int i = 1; i < n; i++) top = x[i] > top ? x[i] : top;
    return top;
}

KERNEL void rows_max(float *out, const float *x, int x_row, int rows, int n) {
    for (int row = 0; row < rows; row++) out[row] = largest(x + row * x_row, n);
}

KERNEL void rows_argmax(float *out, const float *x, int x_row, int rows, int n) {
    for (int row = 0; row < rows; row++, x += x_row) {
        float top = largest(x, n);
        int place = 0;
        while (place < n - 1 && x[place] < top) place++;
        out[row] = (float)place;
    }
}

KERNEL void rows_sum(float *out, const float *x, int x_row, int rows, int n) {
    for (int row = 0; row < rows; row++, x += x_row) {
        vec sums = splat(0);
        int i = 0;
        for (; i + LANES <= n; i += LANES) sums += load(x + i);
        float sum = lane_sum(sums);
        for (; i < n; i++) sum += x[i];
        out[row] = sum;
    }
}

/* Four at a time, so that only one addition in four waits for the one before. */
KERNEL void rows_cumsum(float *out, const float *x, int x_row, int rows, int n) {
    for (int row = 0; row < rows; row++, x += x_row, out += n) {
        float sum = 0;
        int i = 0;
        for (; i + 4 <= n; i += 4) {
            float one = x[i], two = one + x[i + 1], three = two + x[i + 2], four = three + x[i + 3];
            out[i] = sum + one, out[i + 1] = sum + two, out[i + 2] = sum + three, out[i + 3] = sum += four;
        }
        for (; i < n; i++) out[i] = sum += x[i];
    }
}

/* x is [rows, columns]. */
KERNEL void transpose(float *out, int out_row, const float *x, int x_row, int rows, int columns) {
#if LANES > 4
    vec v[4];
    if (rows >= LANES && columns >= 4) {
        for (int next = 0; next < columns; next += 4) {
            int column = least(next, columns - 4);
            EACH_VECTOR(row, rows) {
                UNROLLED for (int i = 0; i < 4; i++) v[i] = load_quads(x + (row + i) * x_row + column, 4 * x_row);
                transpose_quads(v);
                UNROLLED for (int i = 0; i < 4; i++) store(out + (column + i) * out_row + row, v[i]);
            }
        }
        return;
    }
    if (rows >= 4 && columns >= LANES) {
        for (int next = 0; next < rows; next += 4) {
            int row = least(next, rows - 4);
            EACH_VECTOR(column, columns) {
                UNROLLED for (int i = 0; i < 4; i++) v[i] = load(x + (row + i) * x_row + column);
                transpose_quads(v);
                UNROLLED for (int i = 0; i < 4; i++) store_quads(out + (column + i) * out_row + row, 4 * out_row, v[i]);
            }
        }
        return;
    }
#endif
#if LANES > 1
    if (rows >= 4 && columns >= 4) {
        for (int next_row = 0; next_row < rows; next_row += 4)
            for (int next_column = 0; next_column < columns; next_column += 4) {
                int row = least(next_row, rows - 4), column = least(next_column, columns - 4);
                quad q[4];
                UNROLLED for (int i = 0; i < 4; i++) memcpy(q + i, x + (row + i) * x_row + column, sizeof *q);
                quad a = SHUFFLE(q[0], q[1], 0, 4, 1, 5), b = SHUFFLE(q[2], q[3], 0, 4, 1, 5);
                quad c = SHUFFLE(q[0], q[1], 2, 6, 3, 7), d = SHUFFLE(q[2], q[3], 2, 6, 3, 7);
                q[0] = SHUFFLE(a, b, 0, 1, 4, 5), q[1] = SHUFFLE(a, b, 2, 3, 6, 7);
                q[2] = SHUFFLE(c, d, 0, 1, 4, 5), q[3] = SHUFFLE(c, d, 2, 3, 6, 7);
                UNROLLED for (int i = 0; i < 4; i++) memcpy(out + (column + i) * out_row + row, q + i, sizeof *q);
            }
        return;
    }
#endif
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++) out[column * out_row + row] = x[row * x_row + column];
}

/* Each `_step` leads from one of the `count` tiles to the next. */
INLINE void float_tiles(int count, float *out, int out_step, const float *a, int a_step, const float *b, int b_step,
                        int b_row, int depth) {
    vec sums[TILES][TILE_VECTORS];
    UNROLLED for (int t = 0; t < count; t++) UNROLLED for (int v = 0; v < TILE_VECTORS; v++) sums[t][v] = splat(0);
    for (int k = 0; k < depth; k++, b += b_row)
        UNROLLED for (int t = 0; t < count; t++) UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
            sums[t][v] = mul_add(splat(a[t * a_step + k]), load(b + t * b_step + v * LANES), sums[t][v]);
    UNROLLED for (int t = 0; t < count; t++) UNROLLED for (int v = 0; v < TILE_VECTORS; v++)
        store(out + t * out_step + v * LANES, sums[t][v]);
}

/* [rows, depth] times [depth, width], where width is whole tiles. */
KERNEL void matmul(float *out, const float *a, int a_row, const float *b, int b_row, int rows, int depth, int width) {
    int row = 0;
    for (; row + TILES <= rows; row += TILES, a += TILES * a_row, out += TILES * width)
        for (int column = 0; column < width; column += TILE)
            float_tiles(TILES, out + column, width, a, a_row, b + column, 0, b_row, depth);
    for (; row < rows; row++, a += a_row, out += width)
        if (width >= TILES * TILE)
            for (int next = 0; next < width; next += TILES * TILE) {
                int column = least(next, width - TILES * TILE);
                float_tiles(TILES, out + column, TILE, a, 0, b + column, TILE, b_row, depth);
            }
        else
            for (int column = 0; column < width; column += TILE)
                float_tiles(1, out + column, 0, a, 0, b + column, 0, b_row, depth);
}

/* The same, where b holds only a band of each tile. `bands` gives each one's first row, and how many rows it has. */
KERNEL void banded_matmul(float *out, const float *a, int a_row, const float *b, const int16_t *bands, int rows,
                          int width) {
    for (int column = 0; column < width; column += TILE, b += bands[1] * TILE, bands += 2) {
        const float *band = a + bands[0];
        int row = 0;
        for (; row + TILES <= rows; row += TILES)
            float_tiles(TILES, out + row * width + column, width, band + row * a_row, a_row, b, 0, TILE, bands[1]);
        for (; row < rows; row++)
            float_tiles(1, out + row * width + column, 0, band + row * a_row, 0, b, 0, TILE, bands[1]);
    }
}

/* Adds `count` taps that lie LANES apart. They meet the same vectors of x, so each of those is loaded once. */
INLINE void add_taps(int count, vec *sums, const float *x, const float *taps) {
    UNROLLED for (int v = 0; v < RUN_VECTORS + count - 1; v++) {
        vec these = in_register(load(x + v * LANES));
        UNROLLED for (int t = 0; t < count; t++)
            if (v - t >= 0 && v - t < RUN_VECTORS) sums[v - t] = mul_add(splat(taps[t * LANES]), these, sums[v - t]);
    }
}

/* out[j] is the sum of x[j + k] * taps[k], for n >= 64. With few vectors to a run, taps take turns between two sets
 * of sums, or each addition would wait for the one before. */
#define SUM_SETS (RUN_VECTORS < 8 && LANES > 1 ? 2 : 1)
KERNEL void correlate(float *out, int n, const float *x, const float *taps, int depth) {
    for (int next = 0; next < n; next += TILES * TILE) {
        int start = least(next, n - TILES * TILE), k = 0;
        vec sums[SUM_SETS][RUN_VECTORS];
        UNROLLED for (int s = 0; s < SUM_SETS; s++)
            UNROLLED for (int v = 0; v < RUN_VECTORS; v++) sums[s][v] = splat(0);
        if (SUM_SETS > 1)
            for (; k + 4 * LANES <= depth; k += 3 * LANES)
                for (int stop = k + LANES; k < stop; k += SUM_SETS)
                    UNROLLED for (int s = 0; s < SUM_SETS; s++) add_taps(4, sums[s], x + start + k + s, taps + k + s);
        for (; k + 2 * LANES <= depth; k += LANES)
            for (int stop = k + LANES; k < stop; k++) add_taps(2, sums[0], x + start + k, taps + k);
        for (; k < depth; k++) add_taps(1, sums[0], x + start + k, taps + k);
        UNROLLED for (int v = 0; v < RUN_VECTORS; v++)
            store(out + start + v * LANES, SUM_SETS > 1 ? sums[0][v] + sums[SUM_SETS - 1][v] : sums[0][v]);
    }
}

/* Scales a row to int16, as far as its products' sum still fits int32. Returns the size of one step. */
INLINE float quantize(float *pairs, const float *x, int depth) {
    vec peaks = splat(1e-20f);
    EACH_VECTOR(i, depth) peaks = maximum(peaks, maximum(load(x + i), -load(x + i)));
    float scale = (float)least(INT16_MAX, INT32_MAX / INT8_MAX / depth) / lane_max(peaks);
    pairs[(depth - 1) / 2] = 0;
    EACH_VECTOR(i, depth) store_int16((char *)pairs + 2 * i, load(x + i) * scale);
    return 1 / scale;
}

/* `across` is 1 for tiles side by side, and 0 for tiles from successive rows. */
INLINE void integer_tiles(int count, int across, float *out, int width, const float *x, const float *x_steps, int pairs,
                          const int8_t *weights, const float *weight_steps) {
    ivec sums[TILES][TILE_VECTORS];
    UNROLLED for (int t = 0; t < count; t++) UNROLLED for (int v = 0; v < TILE_VECTORS; v++) sums[t][v] = (ivec){0};
    const int8_t *end = weights + 2 * TILE * count * pairs * across;
    for (int k = 0; k < pairs; k++, weights += 2 * TILE)
        UNROLLED for (int t = 0; t < count; t++) UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            /* Memory is quickest as one stream, so the next tiles are asked for in their order. */
            if (across && count > 1 && !v && t % 2 == 0) PREFETCH(end, 2 * TILE * (count * k + t));
            WeightPairs these = load_pairs(weights + 2 * (across * t * pairs * TILE + v * LANES));
            sums[t][v] = add_pair_products(sums[t][v], these, x + (across ? 0 : t * pairs) + k);
        }
    UNROLLED for (int t = 0; t < count; t++) UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
        vec step = load(weight_steps + across * t * TILE + v * LANES) * x_steps[across ? 0 : t];
        store(out + t * (across ? TILE : width) + v * LANES, as_floats(sums[t][v]) * step);
    }
}

/* [rows, depth >= 16] times learned int8 weights [width / 16, pairs of rows, 16, 2], with one step for each column.
 * `work` has room for four rows of int16. */
KERNEL void dense(float *out, const float *x, int x_row, const int8_t *weights, const float *steps, int rows, int depth,
                  int width, float *work) {
    int pairs = (depth + 1) / 2;
    for (int row = 0; row < rows;) {
        int count = rows - row >= most(TILES - 1, 1) ? least(rows - row, TILES) : 1;
        float x_steps[TILES] = {0};
        for (int t = 0; t < count; t++) x_steps[t] = quantize(work + t * pairs, x + t * x_row, depth);
        for (int column = 0; column < width;) {
            const int8_t *tile = weights + 2 * pairs * column;
            int wide = count == 1 && width - column >= TILES * TILE;
            float *to = out + column;
            if (wide) integer_tiles(TILES, 1, to, width, work, x_steps, pairs, tile, steps + column);
            else if (count == 1) integer_tiles(1, 1, to, width, work, x_steps, pairs, tile, steps + column);
            else if (count == TILES) integer_tiles(TILES, 0, to, width, work, x_steps, pairs, tile, steps + column);
            else integer_tiles(TILES - 1, 0, to, width, work, x_steps, pairs, tile, steps + column);
            column += wide ? TILES * TILE : TILE;
        }
        row += count, x += count * x_row, out += count * width;
    }
}

/* `count` outputs of one filter, each from `hop` inputs further on. `used` marks the taps of its last vector. */
INLINE void filtered(int count, float *out, const float *x, int hop, const int16_t *filter, int last, vec used,
                     float step) {
    vec sums[TILES], taps = load_int16(filter + last);
    UNROLLED for (int t = 0; t < count; t++) sums[t] = where(used, load(x + t * hop + last), splat(0)) * taps;
    for (int i = 0; i < last; i += LANES) {
        taps = load_int16(filter + i);
        UNROLLED for (int t = 0; t < count; t++) sums[t] = mul_add(load(x + t * hop + i), taps, sums[t]);
    }
    UNROLLED for (int t = 0; t < count; t++) out[t] = lane_sum(sums[t]) * step;
}

/* Output j is `taps` inputs from j * hop / phases on, times the filter's row j * hop % phases, times `step`. */
KERNEL void polyphase(float *out, int n, const float *x, const int16_t *filter, int taps, int phases, int hop,
                      float step) {
    int whole = hop / phases, fraction = hop % phases, last = (taps - 1) / LANES * LANES;
    vec used = greater(splat((float)(taps - last)), counting());
    int j = 0;
    if (phases == 1)
        for (; j + TILES <= n; j += TILES, x += TILES * hop) filtered(TILES, out + j, x, hop, filter, last, used, step);
    for (int phase = 0; j < n; j++) {
        filtered(1, out + j, x, 0, filter + phase * taps, last, used, step);
        int carry = (phase += fraction) >= phases;
        x += whole + carry, phase -= carry * phases;
    }
}

/* Ops.linear_prediction. The products of an oversampled signal are too ill-conditioned for floats. */
#define ORDER 16
KERNEL void linear_prediction(float *out, int length, const float *x, int n, double ridge, double least_ridge) {
    double products[ORDER + 1][ORDER + 1], sums[ORDER] = {0}, energy = 0, taps[ORDER], recent[2 * ORDER];
    int rows = n - ORDER;
    /* Rows that overlap are not taken in turn, or gcc shuffles the last one's samples in place of loading a vector. */
    for (int start = 0; start <= ORDER; start++)
        for (int t = start; t < rows; t += ORDER + 1) {
            energy += (double)x[t] * x[t];
            UNROLLED for (int lag = 0; lag < ORDER; lag++) sums[lag] += (double)x[t] * x[t + 1 + lag];
        }
    for (int lag = 0; lag <= ORDER; lag++) { /* Along a diagonal, the stretch slides by one sample. */
        double sum = lag ? sums[lag - 1] : energy;
        for (int i = 0; i + lag <= ORDER; i++) {
            if (i) sum += (double)x[rows + i - 1] * x[rows + i - 1 + lag] - (double)x[i - 1] * x[i - 1 + lag];
            products[i][i + lag] = sum;
        }
        for (int i = 0, mirror = ORDER - lag; i <= mirror; i++, mirror--)
            products[i][i + lag] = products[mirror][mirror + lag] += products[i][i + lag];
    }
    ridge = products[0][0] * ridge + least_ridge;
    for (int i = 0; i < ORDER; i++) { /* Gaussian elimination on the upper triangle; the last column is the target. */
        products[i][i] = 1 / (products[i][i] + ridge);
        for (int row = i + 1; row < ORDER; row++) {
            double factor = products[i][row] * products[i][i];
            for (int column = row; column <= ORDER; column++) products[row][column] -= factor * products[i][column];
        }
    }
    for (int i = ORDER - 1; i >= 0; i--) {
        taps[i] = products[i][ORDER] * products[i][i];
        for (int row = 0; row < i; row++) products[row][ORDER] -= products[row][i] * taps[i];
        recent[i] = x[rows + i];
    }
    for (int t = 0; t < length; t++) { /* `recent` is a ring, written twice so that it reads straight. */
        double sum = 0;
        for (int i = 0; i < ORDER; i++) sum += taps[i] * recent[t % ORDER + i];
        recent[t % ORDER] = recent[t % ORDER + ORDER] = sum = sum > 1e30 ? 1e30 : sum > -1e30 ? sum : -1e30;
        out[t] = (float)sum;
    }
}
