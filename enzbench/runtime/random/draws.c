// Random numbers: NumPy's own distributions, fed by a PCG64 whose state is plain memory of the program's.
// So a snapshot of that memory replays the same numbers. `calling/generators.py` has the same layout.

#include <stdbool.h>
#include <stdint.h>

typedef unsigned __int128 Wide;

typedef struct {
    uint64_t low, high, increment_low, increment_high;
    uint64_t has_spare, spare;  // The unused half of a word, after a draw of 32 bits.
} State;

// A linear congruential step, and then O'Neill's (2014) output function XSL RR.
static uint64_t next_word(State *s) {
    const Wide multiplier = (Wide)0x2360ED051FC65DA4 << 64 | 0x4385DF649FCCF645;
    Wide next =
        ((Wide)s->high << 64 | s->low) * multiplier + ((Wide)s->increment_high << 64 | s->increment_low);
    s->low = next, s->high = next >> 64;
    return __builtin_rotateright64(s->high ^ s->low, s->high >> 58);
}

static uint32_t next_half(State *s) {
    if (!(s->has_spare ^= 1)) return s->spare;
    uint64_t word = next_word(s);
    s->spare = word >> 32;
    return word;
}

static double next_double(State *s) { return (next_word(s) >> 11) * 0x1p-53; }

// NumPy's `bitgen_t`, which is part of its C API.
typedef struct {
    State *state;
    uint64_t (*word)(State *);
    uint32_t (*half)(State *);
    double (*fraction)(State *);
    uint64_t (*raw)(State *);
} Source;

#define SOURCE &(Source){s, next_word, next_half, next_double, next_word}

#define DRAW0(type, name)         \
    type random_##name(Source *); \
    type enzbench_draw_##name(State *s) { return random_##name(SOURCE); }
#define DRAW1(type, name, given)         \
    type random_##name(Source *, given); \
    type enzbench_draw_##name(State *s, given a) { return random_##name(SOURCE, a); }
#define DRAW2(type, name)                         \
    type random_##name(Source *, double, double); \
    type enzbench_draw_##name(State *s, double a, double b) { return random_##name(SOURCE, a, b); }

DRAW0(float, standard_uniform_f)
DRAW0(double, standard_normal)
DRAW0(float, standard_normal_f)
DRAW0(double, standard_exponential)
DRAW0(double, standard_cauchy)
DRAW1(double, standard_gamma, double)
DRAW1(double, standard_t, double)
DRAW1(int64_t, poisson, double)
DRAW1(int64_t, geometric, double)
DRAW1(uint64_t, interval, uint64_t)
DRAW2(double, beta)
DRAW2(double, laplace)
DRAW2(double, gumbel)
DRAW2(double, logistic)
DRAW2(int64_t, negative_binomial)

double enzbench_draw_standard_uniform(State *s) { return next_double(s); }

// For a choice with weights. Their total is an operand so that the engine sees if they are active.
double enzbench_draw_share(State *s, double total) { return next_double(s); }

int64_t random_binomial(Source *, double, int64_t, void *);

int64_t enzbench_draw_binomial(State *s, int64_t n, double p) {
    int64_t remembered[32] = {};  // Room for a `binomial_t` that has nothing in it yet.
    return random_binomial(SOURCE, p, n, remembered);
}

uint64_t random_bounded_uint64(Source *, uint64_t, uint64_t, uint64_t, bool);

uint64_t enzbench_draw_up_to(State *s, uint64_t most) {
    return random_bounded_uint64(SOURCE, 0, most, 0, false);
}
