; The records that the runtime keeps. Every other file is read after this one.

; The head of a circular, doubly linked list of blocks: next, previous.
%List = type { ptr, ptr }

; One slot of the heap. It is kept apart from the memory it describes, where an overrun cannot reach it.
%Block = type {
  ptr,  ; 0 next       in its owner's list, or in a free list
  ptr,  ; 1 previous
  ptr,  ; 2 start
  i64,  ; 3 size       as asked for; -1 while it is free
  ptr,  ; 4 segment
  i64   ; 5 label      see census.ll
}

; Memory from the system, cut into equal slots.
%Segment = type {
  ptr,           ; 0 next
  ptr,           ; 1 mapping    as the system gave it, before alignment
  i64,           ; 2 start
  i64,           ; 3 bytes
  i64,           ; 4 shift      a slot has 2^shift bytes
  i64,           ; 5 live       slots in use
  [0 x %Block]   ; 6 blocks
}

; An argument, local or global whose bounds are known: start, bytes.
%Extent = type { i64, i64 }

; The memory of one call from Python. A pullback keeps it for as long as it lives.
%Call = type {
  ptr,    ;  0 cursor     the arena's next free byte
  ptr,    ;  1 floor      a release down to here frees nothing
  ptr,    ;  2 end        of the current chunk
  ptr,    ;  3 census     null, unless the call is being measured
  %List,  ;  4 blocks     from malloc
  %List,  ;  5 chunks     of the arena
  i64,    ;  6 growth     the size of the next chunk
  ptr,    ;  7 extents
  i64,    ;  8 declared   extents in use
  i64,    ;  9 capacity   extents allocated
  ptr     ; 10 tallied    the census has counted the arena up to here
}

; Lies just under the arena's floor, and says what a release past it must do.
%Note = type {
  ptr,  ; 0 memory   to free: the chunk that begins with this note, or a block from `free_later`
  ptr,  ; 1 cursor   the arena's state before the note
  ptr,  ; 2 floor
  ptr   ; 3 end
}

; Why a call failed. faults.py turns it into an exception.
%Failure = type {
  ptr,         ; 0 kind      its name; null if a Python exception is already set
  [3 x i64],   ; 1 details
  [40 x ptr]   ; 2 trace     code addresses, innermost first
}

%Thread = type {
  ptr,       ;  0 next
  ptr,       ;  1 call        null outside compiled code
  ptr,       ;  2 landing     where a failure jumps to
  i64,       ;  3 place       0 in compiled code, 1 inside the runtime, 2 in Python, 3 failing
  i64,       ;  4 due         the watchdog wants it to look for an interrupt
  i64,       ;  5 cancelled
  i64,       ;  6 runs        how many calls it has begun
  i64,       ;  7 seen        `runs` at the watchdog's last visit
  i64,       ;  8 misses      ticks in a row that found it inside the C library
  i64,       ;  9 id          its pthread_t
  i64,       ; 10 stack_low
  ptr,       ; 11 signal_stack
  ptr,       ; 12 census      for the calls that it begins, or null
  i64,       ; 13 printed     bytes, in this call
  %Failure,  ; 14 failure
  ptr        ; 15 sampler     null, unless it is being sampled
}
