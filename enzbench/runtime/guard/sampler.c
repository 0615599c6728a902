// Notes where a thread is whenever a tick reaches it, for backend/bridge/sampler.py.

#include "../systems/system.h"

enum { SAMPLE_DEPTH = 23 };

typedef struct {
    int64_t nanoseconds;  // For which the thread has run since the sample before.
    void *trace[SAMPLE_DEPTH];
} Sample;

typedef struct Sampler {
    int64_t clock;  // The thread's time after the last sample.
    int64_t least;  // Nanoseconds. A thread that has run for less since then is not sampled.
    int64_t count, capacity;
    Sample *samples;
} Sampler;

void enzbench_set_sampler(Sampler *sampler) {
    if (sampler) sampler->clock = thread_time();
    enzbench_thread()->sampler = sampler;
}

// Where the system has no timer for a single thread, another thread runs this.
void enzbench_send_ticks(Thread *thread, int64_t microseconds, volatile bool *is_done) {
    for (; !*is_done; nap(microseconds)) send_tick(thread);
}

void take_sample(Thread *thread, const Stop *stop) {
    Sampler *sampler = thread->sampler;
    Place place = thread->place;
    bool is_in_call = place_of(thread) == IN_COMPILED_CODE || place_of(thread) == IN_RUNTIME;
    move_to(thread, IN_PYTHON);  // So that a second tick leaves the unwinder alone.
    int64_t elapsed = thread_time() - sampler->clock;
    if (elapsed >= sampler->least) {
        if (is_in_call && sampler->count < sampler->capacity) {
            Sample *sample = &sampler->samples[sampler->count++];
            sample->nanoseconds = elapsed;
            trace_stack(stop, sample->trace, SAMPLE_DEPTH);
        }
        sampler->clock = thread_time();  // Sampling's own time belongs to no line.
    }
    move_to(thread, place);
}

// For just after linking: an unwinder may allocate when it first meets new code, which a handler must not do.
void enzbench_warm_unwinder(void) {
    void *trace[8];
    trace_callers(NULL, trace, 8);
}
