// The streams that checked code has closed, each in the slot that its address picks. A later one may take the
// slot, so a mistake can be missed, but none is imagined.

#include <stdint.h>

enum { STREAM_SLOTS = 4093 };  // A prime.

static _Atomic uint64_t closed_streams[STREAM_SLOTS];

int64_t enzbench_note_stream(uint64_t stream, int64_t is_closed) {
    closed_streams[stream % STREAM_SLOTS] = is_closed ? stream : 0;
    return 0;
}

int64_t enzbench_is_closed(uint64_t stream) { return closed_streams[stream % STREAM_SLOTS] == stream; }
