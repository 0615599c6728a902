; Counts what a call holds for the reverse sweep, slot by slot. census.py reads the counts.
;
; Compiled code counts nothing. It leaves a slot's number on each allocation, in the arena's trailers and on
; heap blocks, and these functions add them up. Number 0 is for memory that is no part of the tape.

%Census = type {
  i64,             ; 0 held      bytes, in all slots but number 0
  i64,             ; 1 peak
  i64,             ; 2 highest   slot number seen
  [32768 x i64],   ; 3 now       by slot
  [32768 x i64]    ; 4 at_peak
}

; Calls that this thread begins from now on are counted in `census`, unless it is null.
define void @enzbench_set_census(ptr %census) {
  %thread = call ptr @enzbench_thread()
  %census.at = getelementptr %Thread, ptr %thread, i32 0, i32 12
  store ptr %census, ptr %census.at
  ret void
}

define internal ptr @census_of(ptr %call) alwaysinline {
  %census.at = getelementptr %Call, ptr %call, i32 0, i32 3
  %census = load ptr, ptr %census.at
  ret ptr %census
}

define internal void @tally(ptr %census, i64 %slot, i64 %bytes) {
  %now.at = getelementptr %Census, ptr %census, i32 0, i32 3, i64 %slot
  call void @add_to(ptr %now.at, i64 %bytes)
  %is_tape = icmp ne i64 %slot, 0
  %counted = select i1 %is_tape, i64 %bytes, i64 0
  call void @add_to(ptr %census, i64 %counted)
  %highest.at = getelementptr %Census, ptr %census, i32 0, i32 2
  %old = load i64, ptr %highest.at
  %highest = call i64 @llvm.umax.i64(i64 %old, i64 %slot)
  store i64 %highest, ptr %highest.at
  ret void
}

; A block's label is its slot, or else the address of the code that made it. The top bit is `free_later`'s.
define internal i64 @slot_of(ptr %block) alwaysinline {
  %label.at = getelementptr %Block, ptr %block, i32 0, i32 5
  %marked = load i64, ptr %label.at
  %label = and i64 %marked, 9223372036854775807
  %is_slot = icmp ult i64 %label, 32768
  %slot = select i1 %is_slot, i64 %label, i64 0
  ret i64 %slot
}

; `sign` is 1 for a block that is now held, and -1 for one that is about to be freed.
define internal void @tally_block(ptr %census, ptr %block, i64 %sign) {
  %size.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %size = load i64, ptr %size.at
  %bytes = mul i64 %size, %sign
  %slot = call i64 @slot_of(ptr %block)
  call void @tally(ptr %census, i64 %slot, i64 %bytes)
  ret void
}

define internal void @follow_block(ptr %call, ptr %block, i64 %sign) alwaysinline {
  %census = call ptr @census_of(ptr %call)
  %counting = icmp ne ptr %census, null
  br i1 %counting, label %count, label %done
count:
  call void @tally_block(ptr %census, ptr %block, i64 %sign)
  br label %done
done:
  ret void
}

; Likewise for the arena's allocations, from the newest down to `mark`.
define internal void @tally_arena(ptr %census, ptr %call, ptr %mark, i64 %sign) {
entry:
  %top = load [2 x ptr], ptr %call  ; cursor, floor
  %bottom = getelementptr %Call, ptr %call, i64 1
  br label %loop
loop:
  %state = phi [2 x ptr] [ %top, %entry ], [ %older, %note ], [ %lower, %allocation ]
  %cursor = extractvalue [2 x ptr] %state, 0
  %floor = extractvalue [2 x ptr] %state, 1
  %at_mark = icmp eq ptr %cursor, %mark
  %at_bottom = icmp eq ptr %cursor, %bottom
  %finished = or i1 %at_mark, %at_bottom
  br i1 %finished, label %done, label %which
which:
  %at_floor = icmp ule ptr %cursor, %floor
  br i1 %at_floor, label %note, label %allocation
note:
  %older.at = getelementptr %Note, ptr %floor, i64 -1, i32 1
  %older = load [2 x ptr], ptr %older.at
  br label %loop
allocation:
  %trailer.at = getelementptr i64, ptr %cursor, i64 -1
  %trailer = load i64, ptr %trailer.at
  %slot = lshr i64 %trailer, 49
  %bytes = and i64 %trailer, 70368744177663
  %signed = mul i64 %bytes, %sign
  call void @tally(ptr %census, i64 %slot, i64 %signed)
  %shifted = lshr i64 %trailer, 43
  %padding = and i64 %shifted, 56
  %negated = sub i64 0, %bytes
  %rounded = and i64 %negated, -8
  %back = sub i64 %rounded, %padding
  %before = getelementptr i8, ptr %trailer.at, i64 %back
  %lower = insertvalue [2 x ptr] %state, ptr %before, 0
  br label %loop
done:
  ret void
}

; Brings the call's census up to date, if it has one. This comes before anything is freed, so no peak is missed.
define internal void @settle(ptr %call) {
entry:
  %census = call ptr @census_of(ptr %call)
  %counting = icmp ne ptr %census, null
  br i1 %counting, label %count, label %done
count:
  %tallied.at = getelementptr %Call, ptr %call, i32 0, i32 10
  %tallied = load ptr, ptr %tallied.at
  call void @tally_arena(ptr %census, ptr %call, ptr %tallied, i64 1)
  %cursor = load ptr, ptr %call
  store ptr %cursor, ptr %tallied.at
  %head = load [3 x i64], ptr %census
  %held = extractvalue [3 x i64] %head, 0
  %peak = extractvalue [3 x i64] %head, 1
  %is_peak = icmp sgt i64 %held, %peak
  br i1 %is_peak, label %remember, label %done
remember:
  %peak.at = getelementptr %Census, ptr %census, i32 0, i32 1
  store i64 %held, ptr %peak.at
  %now = getelementptr %Census, ptr %census, i32 0, i32 3
  %at_peak = getelementptr %Census, ptr %census, i32 0, i32 4
  %highest = extractvalue [3 x i64] %head, 2
  %slots = add i64 %highest, 1
  %size = shl i64 %slots, 3
  call void @llvm.memcpy.p0.p0.i64(ptr %at_peak, ptr %now, i64 %size, i1 false)
  br label %done
done:
  ret void
}

define internal void @follow_release(ptr %call, ptr %mark) {
  %census = call ptr @census_of(ptr %call)
  %counting = icmp ne ptr %census, null
  br i1 %counting, label %count, label %done
count:
  call void @settle(ptr %call)
  call void @tally_arena(ptr %census, ptr %call, ptr %mark, i64 -1)
  %tallied.at = getelementptr %Call, ptr %call, i32 0, i32 10
  store ptr %mark, ptr %tallied.at
  br label %done
done:
  ret void
}

; For code that watches the running call: afterwards its census says what is held at this moment.
define void @enzbench_settle() {
  %thread = call ptr @enter_runtime()
  %call = call ptr @enzbench_call()
  call void @settle(ptr %call)
  call void @leave_runtime(ptr %thread)
  ret void
}

; Counts all that a call holds which is not running. Returns how much of the memory limit that takes.
define i64 @enzbench_take_stock(ptr %census, ptr %call) {
  call void @tally_arena(ptr %census, ptr %call, ptr null, i64 1)
  %blocks = getelementptr %Call, ptr %call, i32 0, i32 4
  %chunks = getelementptr %Call, ptr %call, i32 0, i32 5
  call i32 @pthread_mutex_lock(ptr @lock)
  %of_blocks = call i64 @cost_of_list(ptr %blocks, ptr %census)
  %of_chunks = call i64 @cost_of_list(ptr %chunks, ptr null)
  call i32 @pthread_mutex_unlock(ptr @lock)
  %cost = add i64 %of_blocks, %of_chunks
  ret i64 %cost
}

define internal i64 @cost_of_list(ptr %list, ptr %census) {
entry:
  br label %loop
loop:
  %previous = phi ptr [ %list, %entry ], [ %block, %add ], [ %block, %count ]
  %sum = phi i64 [ 0, %entry ], [ %more, %add ], [ %more, %count ]
  %block = load ptr, ptr %previous
  %finished = icmp eq ptr %block, %list
  br i1 %finished, label %done, label %add
add:
  %fields = load %Block, ptr %block
  %size = extractvalue %Block %fields, 3
  %segment = extractvalue %Block %fields, 4
  %shift.at = getelementptr %Segment, ptr %segment, i32 0, i32 4
  %shift = load i64, ptr %shift.at
  %cost = call i64 @cost(i64 %size, i64 %shift)
  %more = add i64 %sum, %cost
  %counting = icmp ne ptr %census, null
  br i1 %counting, label %count, label %loop
count:
  call void @tally_block(ptr %census, ptr %block, i64 1)
  br label %loop
done:
  ret i64 %sum
}
