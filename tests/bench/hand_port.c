/* The benchmark's kernels as a careful user would port them to MPFR: one thread, 256 bits, nothing allocated
 * in a loop, constants made once. Prints the sum of the result's magnitudes, which the benchmark checks. */
#include "base/splitmix.h"

#include <glib.h>
#include <math.h>
#include <mpfr.h>
#include <stdbool.h>
#include <stdio.h>

enum { PRECISION = 256, Q = 9 };

#define ADD(r, a, b) mpfr_add(r, a, b, MPFR_RNDN)
#define SUB(r, a, b) mpfr_sub(r, a, b, MPFR_RNDN)
#define MUL(r, a, b) mpfr_mul(r, a, b, MPFR_RNDN)
#define DIV(r, a, b) mpfr_div(r, a, b, MPFR_RNDN)

/* Zeros, with their limbs side by side. They last until the program ends. */
static mpfr_ptr numbers(size_t count)
{
    size_t size = mpfr_custom_get_size(PRECISION);
    mpfr_ptr all = g_malloc0_n(count, sizeof *all + size);
    for (size_t i = 0; i < count; i++)
        mpfr_custom_init_set(all + i, MPFR_ZERO_KIND, 0, PRECISION, (char *)(all + count) + i * size);
    return all;
}

static mpfr_ptr constant(double value)
{
    mpfr_ptr x = numbers(1);
    mpfr_set_d(x, value, MPFR_RNDN);
    return x;
}

static mpfr_ptr uniform(size_t count, double high, uint64_t seed)
{
    mpfr_ptr all = numbers(count);
    for (size_t i = 0; i < count; i++)
        mpfr_set_d(all + i, high * ((double)(splitmix64(&seed) >> 11) * 0x1p-53), MPFR_RNDN);
    return all;
}

static double magnitude(mpfr_srcptr all, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fabs(mpfr_get_d(all + i, MPFR_RNDN));
    return sum;
}

static const int CX[Q] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, CZ[Q] = {0, 0, 1, 0, -1, 1, 1, -1, -1};

struct lattice {
    mpfr_ptr weights[3], one, one_and_a_half, three, four_and_a_half, t;
};

/* Opposite directions share their squares, as a compiler would find. */
static void equilibria(const struct lattice *l, mpfr_ptr feq, mpfr_srcptr rho, mpfr_srcptr ux, mpfr_srcptr uz)
{
    static const int forward[] = {1, 2, 5, 6}, backward[] = {3, 4, 7, 8};
    mpfr_ptr at_rest = l->t, linear = l->t + 1, square = l->t + 2, weighted = l->t + 3, diagonal = l->t + 6,
             squares = l->t + 8;
    MUL(squares, ux, ux);
    MUL(squares + 1, uz, uz);
    ADD(at_rest, squares, squares + 1);
    MUL(at_rest, at_rest, l->one_and_a_half);
    SUB(at_rest, l->one, at_rest);
    for (int i = 0; i < 3; i++)
        MUL(weighted + i, l->weights[i], rho);
    MUL(feq, weighted, at_rest);
    ADD(diagonal, ux, uz);
    SUB(diagonal + 1, uz, ux);
    MUL(squares + 2, diagonal, diagonal);
    MUL(squares + 3, diagonal + 1, diagonal + 1);
    mpfr_srcptr along[] = {ux, uz, diagonal, diagonal + 1};
    for (int i = 0; i < 4; i++) {
        mpfr_ptr ahead = feq + forward[i], behind = feq + backward[i];
        MUL(linear, along[i], l->three);
        MUL(square, squares + i, l->four_and_a_half);
        ADD(ahead, at_rest, linear);
        ADD(ahead, ahead, square);
        MUL(ahead, ahead, weighted + 1 + i / 2);
        SUB(behind, at_rest, linear);
        ADD(behind, behind, square);
        MUL(behind, behind, weighted + 1 + i / 2);
    }
}

static void moments(mpfr_srcptr const f[Q], mpfr_ptr rho, mpfr_ptr u, mpfr_ptr spare)
{
    static const int pairs[2][6] = {{1, 3, 5, 6, 8, 7}, {2, 4, 5, 8, 6, 7}};
    ADD(rho, f[0], f[1]);
    for (int k = 2; k < Q; k++)
        ADD(rho, rho, f[k]);
    for (int axis = 0; axis < 2; axis++) {
        SUB(u + axis, f[pairs[axis][0]], f[pairs[axis][1]]);
        for (int i = 2; i < 6; i += 2) {
            SUB(spare, f[pairs[axis][i]], f[pairs[axis][i + 1]]);
            ADD(u + axis, u + axis, spare);
        }
        DIV(u + axis, u + axis, rho);
    }
}

static double stencil(size_t n, int steps)
{
    struct lattice lattice = {{constant(4.0 / 9), constant(1.0 / 9), constant(1.0 / 36)},
                              constant(1),
                              constant(1.5),
                              constant(3),
                              constant(4.5),
                              numbers(12)};
    mpfr_ptr f = numbers(Q * n * n), next = numbers(Q * n * n), velocity = numbers(2 * n * n),
             feq = numbers(Q);
    mpfr_ptr rho = numbers(1), spare = numbers(1), rate = constant(1 / 0.8), rest = constant(1 - 1 / 0.8);
    for (size_t cell = 0; cell < n * n; cell++) {
        size_t row = cell / n;
        double k = 2 * M_PI / (double)n, x = k * ((double)(cell % n) + 0.5), z = k * ((double)row + 0.5);
        mpfr_set_d(rho, 1 - 0.75 * 0.04 * 0.04 * (cos(2 * x) + cos(2 * z)), MPFR_RNDN);
        mpfr_set_d(velocity, -0.04 * cos(x) * sin(z), MPFR_RNDN);
        mpfr_set_d(velocity + 1, 0.04 * sin(x) * cos(z), MPFR_RNDN);
        equilibria(&lattice, f + Q * cell, rho, velocity, velocity + 1);
    }
    for (int step = 0; step <= steps; step++) {
        bool streams = step < steps;
        for (size_t z = 0; z < n; z++) {
            for (size_t x = 0; x < n; x++) {
                size_t cell = z * n + x, columns[] = {x + 1 == n ? 0 : x + 1, x, (x ? x : n) - 1};
                size_t rows[] = {z + 1 == n ? 0 : z + 1, z, (z ? z : n) - 1};
                mpfr_srcptr here[Q];
                for (size_t k = 0; k < Q; k++)
                    here[k] = f + Q * (streams ? rows[CZ[k] + 1] * n + columns[CX[k] + 1] : cell) + k;
                mpfr_ptr u = streams ? velocity : velocity + 2 * cell;
                moments(here, rho, u, spare);
                if (!streams)
                    continue;
                equilibria(&lattice, feq, rho, u, u + 1);
                for (size_t k = 0; k < Q; k++) {
                    MUL(spare, rest, here[k]);
                    MUL(feq + k, rate, feq + k);
                    ADD(next + Q * cell + k, spare, feq + k);
                }
            }
        }
        mpfr_ptr swapped = f;
        f = next;
        next = swapped;
    }
    return magnitude(velocity, 2 * n * n);
}

static double scatter(size_t n, int steps)
{
    enum { SIDE = 256 };
    mpfr_ptr grid = numbers((size_t)SIDE * SIDE), x = uniform(n, 255, 1), y = uniform(n, 255, 2),
             charge = uniform(n, 1, 3);
    mpfr_ptr one = constant(1), across = numbers(2), along = numbers(2), term = numbers(1);
    for (int step = 0; step < steps; step++) {
        for (size_t p = 0; p < n; p++) {
            long i = mpfr_get_si(x + p, MPFR_RNDZ), j = mpfr_get_si(y + p, MPFR_RNDZ);
            mpfr_sub_si(across + 1, x + p, i, MPFR_RNDN);
            mpfr_sub_si(along + 1, y + p, j, MPFR_RNDN);
            SUB(across, one, across + 1);
            SUB(along, one, along + 1);
            for (long row = 0; row < 2; row++) {
                MUL(along + row, along + row, charge + p);
                for (long column = 0; column < 2; column++) {
                    mpfr_ptr cell = grid + (j + row) * SIDE + i + column;
                    MUL(term, along + row, across + column);
                    ADD(cell, cell, term);
                }
            }
        }
    }
    return magnitude(grid, (size_t)SIDE * SIDE);
}

static double reduction(size_t n, int steps)
{
    mpfr_ptr x = uniform(n, 1, 1), y = uniform(n, 1, 2), sum = numbers(1), gap = numbers(1),
             scale = numbers(1);
    for (int step = 1; step <= steps; step++) {
        mpfr_set_d(scale, 1.0 / step, MPFR_RNDN);
        for (size_t i = 0; i < n; i++) {
            MUL(gap, scale, y + i);
            SUB(gap, x + i, gap);
            MUL(gap, gap, gap);
            ADD(sum, sum, gap);
        }
    }
    return magnitude(sum, 1);
}

static double n_body(size_t n, int steps)
{
    mpfr_ptr r = uniform(3 * n, 1, 1), mass = uniform(n, 1, 2), a = numbers(3 * n),
             softening = constant(0.01);
    mpfr_ptr d = numbers(3), squared = numbers(1), pull = numbers(1), term = numbers(1);
    for (size_t body = 0; body < n * (size_t)steps; body++) {
        size_t i = body % n;
        for (size_t axis = 0; axis < 3; axis++)
            mpfr_set_zero(a + axis * n + i, 1);
        for (size_t j = 0; j < n; j++) {
            for (size_t axis = 0; axis < 3; axis++) {
                SUB(d + axis, r + axis * n + j, r + axis * n + i);
                MUL(term, d + axis, d + axis);
                ADD(squared, axis ? squared : softening, term);
            }
            mpfr_sqrt(pull, squared, MPFR_RNDN);
            MUL(pull, pull, squared);
            DIV(pull, mass + j, pull);
            for (size_t axis = 0; axis < 3; axis++) {
                MUL(term, d + axis, pull);
                ADD(a + axis * n + i, a + axis * n + i, term);
            }
        }
    }
    return magnitude(a, 3 * n);
}

static double matrix(size_t n, int steps)
{
    mpfr_ptr a = uniform(n * n, 1, 1), b = uniform(n * n, 1, 2), c = numbers(n * n), term = numbers(1);
    for (size_t pass = 0; pass < n * (size_t)steps; pass++) {
        size_t row = pass % n;
        for (size_t column = 0; column < n; column++)
            mpfr_set_zero(c + row * n + column, 1);
        for (size_t k = 0; k < n; k++) {
            for (size_t column = 0; column < n; column++) {
                MUL(term, a + row * n + k, b + k * n + column);
                ADD(c + row * n + column, c + row * n + column, term);
            }
        }
    }
    return magnitude(c, n * n);
}

static double sparse(size_t n, int steps)
{
    g_autofree size_t *starts = g_new0(size_t, n + 1);
    for (size_t row = 0; row < n; row++)
        starts[row + 1] = starts[row] + 3 + row * 7919 % 20;
    g_autofree size_t *columns = g_new0(size_t, starts[n]);
    for (size_t k = 0; k < starts[n]; k++)
        columns[k] = k * 104729 % n;
    mpfr_ptr values = uniform(starts[n], 1, 1), x = uniform(n, 1, 2), y = numbers(n), term = numbers(1);
    for (size_t pass = 0; pass < n * (size_t)steps; pass++) {
        size_t row = pass % n;
        mpfr_set_zero(y + row, 1);
        for (size_t k = starts[row]; k < starts[row + 1]; k++) {
            MUL(term, values + k, x + columns[k]);
            ADD(y + row, y + row, term);
        }
    }
    return magnitude(y, n);
}

static double math(size_t n, int steps)
{
    mpfr_ptr x = uniform(n, 10, 1), out = numbers(n), term = numbers(1);
    for (size_t pass = 0; pass < n * (size_t)steps; pass++) {
        size_t i = pass % n;
        mpfr_neg(term, x + i, MPFR_RNDN);
        mpfr_exp(out + i, term, MPFR_RNDN);
        mpfr_mul_ui(term, x + i, 3, MPFR_RNDN);
        mpfr_sin(term, term, MPFR_RNDN);
        MUL(out + i, out + i, term);
        mpfr_add_ui(term, x + i, 1, MPFR_RNDN);
        mpfr_log(term, term, MPFR_RNDN);
        ADD(out + i, out + i, term);
    }
    return magnitude(out, n);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        double (*run)(size_t n, int steps);
    } kinds[] = {{"stencil", stencil}, {"scatter", scatter}, {"reduction", reduction},
                 {"n-body", n_body},   {"matrix", matrix},   {"sparse", sparse},
                 {"math", math}};
    for (size_t i = 0; argc == 4 && i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_equal(argv[1], kinds[i].name)) {
            printf("%.17g\n", kinds[i].run(g_ascii_strtoull(argv[2], NULL, 10),
                                           (int)g_ascii_strtoll(argv[3], NULL, 10)));
            return 0;
        }
    }
    g_printerr("usage: %s KIND N STEPS\n", argv[0]);
    return 2;
}
