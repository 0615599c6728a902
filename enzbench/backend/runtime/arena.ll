; The tape's arena: a stack of chunks from the heap. These are its slow paths; bump.ll has the fast ones.
;
; Each allocation is followed by a *trailer*, one word from which census.ll finds whose it is and where it
; begins: its slot's number (15 bits), the words of padding under it (3 bits), and its bytes (46 bits).
; A mark is nothing but an old cursor.

define internal void @set_arena(ptr %call, ptr %cursor, ptr %floor, ptr %end) alwaysinline {
  %floor.at = getelementptr %Call, ptr %call, i32 0, i32 1
  %end.at = getelementptr %Call, ptr %call, i32 0, i32 2
  store ptr %cursor, ptr %call
  store ptr %floor, ptr %floor.at
  store ptr %end, ptr %end.at
  ret void
}

; With no room at all, so that a call that keeps no tape takes no chunk.
define internal void @empty_arena(ptr %call) alwaysinline {
  %bottom = getelementptr %Call, ptr %call, i64 1
  call void @set_arena(ptr %call, ptr %bottom, ptr %bottom, ptr %bottom)
  ret void
}

; Writes a note at `note` and makes the space from there to `end` the arena's.
define internal void @push_note(ptr %call, ptr %note, ptr %memory, ptr %end) {
  %state = load [3 x ptr], ptr %call  ; cursor, floor, end
  %state.at = getelementptr %Note, ptr %note, i32 0, i32 1
  store ptr %memory, ptr %note
  store [3 x ptr] %state, ptr %state.at
  %above = getelementptr %Note, ptr %note, i64 1
  call void @set_arena(ptr %call, ptr %above, ptr %above, ptr %end)
  ret void
}

; Undoes notes, under the lock, until `mark` lies between the floor and the cursor.
define internal void @pop_notes(ptr %call, ptr %mark) {
entry:
  %floor.at = getelementptr %Call, ptr %call, i32 0, i32 1
  %bottom = getelementptr %Call, ptr %call, i64 1
  br label %loop
loop:
  %cursor = load ptr, ptr %call
  %floor = load ptr, ptr %floor.at
  %above_floor = icmp uge ptr %mark, %floor
  %below_cursor = icmp ule ptr %mark, %cursor
  %reached = and i1 %above_floor, %below_cursor
  br i1 %reached, label %rewind, label %deeper
deeper:
  %empty = icmp eq ptr %floor, %bottom
  br i1 %empty, label %done, label %pop
pop:
  %note = getelementptr %Note, ptr %floor, i64 -1
  %state.at = getelementptr %Note, ptr %note, i32 0, i32 1
  %state = load [3 x ptr], ptr %state.at
  store [3 x ptr] %state, ptr %call
  %memory = load i64, ptr %note
  %block = call ptr @block_at(i64 %memory)
  %gone = icmp eq ptr %block, null
  br i1 %gone, label %loop, label %return
return:
  call void @follow_block(ptr %call, ptr %block, i64 -1)
  call void @return_block(ptr %block)
  br label %loop
rewind:
  store ptr %mark, ptr %call
  br label %done
done:
  ret void
}

; Begins a chunk with room for `bytes`, their alignment and their trailer.
define void @enzbench_arena_grow(ptr %call, i64 %bytes, i64 %slot) {
  %thread = call ptr @enter_runtime()
  ; Chunks grow fourfold from 16 KB to 16 MB, so a small pullback is cheap and a long tape has few.
  %growth.at = getelementptr %Call, ptr %call, i32 0, i32 6
  %growth = load i64, ptr %growth.at
  %usual = call i64 @llvm.umax.i64(i64 %growth, i64 16384)
  %fourfold = shl i64 %usual, 2
  %next_growth = call i64 @llvm.umin.i64(i64 %fourfold, i64 16777216)
  store i64 %next_growth, ptr %growth.at
  %filling_slot = sub i64 %usual, 4160
  %limit = load i64, ptr @enzbench_memory_limit
  %share = lshr i64 %limit, 5
  %modest = call i64 @llvm.umin.i64(i64 %filling_slot, i64 %share)
  %needed = call i64 @llvm.uadd.sat.i64(i64 %bytes, i64 128)
  %wanted = call i64 @llvm.umax.i64(i64 %needed, i64 %modest)
  %size = and i64 %wanted, -8

  %chunks = getelementptr %Call, ptr %call, i32 0, i32 5
  %block = call ptr @allocate(ptr %chunks, i64 %size, i64 64, i64 %slot)
  %label.at = getelementptr %Block, ptr %block, i32 0, i32 5
  store i64 0, ptr %label.at  ; Its trailers say whose it is.
  %chunk = call ptr @start_of(ptr %block)
  %end = getelementptr i8, ptr %chunk, i64 %size
  call void @push_note(ptr %call, ptr %chunk, ptr %chunk, ptr %end)
  call void @leave_runtime(ptr %thread)
  ret void
}

define void @enzbench_arena_shrink(ptr %call, ptr %mark) {
  %thread = call ptr @enter_runtime()
  call void @follow_release(ptr %call, ptr %mark)
  call i32 @pthread_mutex_lock(ptr @lock)
  call void @pop_notes(ptr %call, ptr %mark)
  call i32 @pthread_mutex_unlock(ptr @lock)
  call void @leave_runtime(ptr %thread)
  ret void
}

; A block that belongs to no slot yet joins `slot`.
define void @enzbench_free_later(ptr %memory, i64 %slot) {
entry:
  %is_null = icmp eq ptr %memory, null
  br i1 %is_null, label %done, label %check
check:
  ; A block that waits to be freed has the top bit of its label set, so that freeing it twice is still caught.
  %block = call ptr @block_to_free(ptr %memory)
  %label.at = getelementptr %Block, ptr %block, i32 0, i32 5
  %label = load i64, ptr %label.at
  %waiting = icmp slt i64 %label, 0
  br i1 %waiting, label %twice, label %find_room
twice:
  call void @fail(ptr @double_free, i64 0, i64 0, i64 0)
  unreachable
find_room:
  %call = call ptr @enzbench_call()
  %own = call i64 @slot_of(ptr %block)
  %has_none = icmp eq i64 %own, 0
  %chosen = select i1 %has_none, i64 %slot, i64 %own
  %marked = or i64 %chosen, -9223372036854775808
  call void @follow_block(ptr %call, ptr %block, i64 -1)
  store i64 %marked, ptr %label.at
  call void @follow_block(ptr %call, ptr %block, i64 1)
  %end.at = getelementptr %Call, ptr %call, i32 0, i32 2
  br label %try
try:
  %cursor = load ptr, ptr %call
  %end = load ptr, ptr %end.at
  %above = getelementptr %Note, ptr %cursor, i64 1
  %fits = icmp ule ptr %above, %end
  br i1 %fits, label %write, label %grow
grow:
  call void @enzbench_arena_grow(ptr %call, i64 32, i64 %chosen)
  br label %try
write:
  call void @push_note(ptr %call, ptr %cursor, ptr %memory, ptr %end)
  br label %done
done:
  ret void
}
