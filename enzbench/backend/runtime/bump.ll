; The arena's fast paths. They are inlined *after* optimisation: until then LLVM sees an allocator whose
; every result is fresh memory, which it could not tell from the pointer arithmetic below.

declare void @enzbench_arena_grow(ptr, i64, ptr) cold nounwind
declare void @enzbench_arena_shrink(ptr, ptr) cold nounwind

define linkonce_odr ptr @enzbench_bump(ptr %call, i64 %bytes, ptr %slot) alwaysinline nounwind {
entry:
  %end.at = getelementptr %Call, ptr %call, i32 0, i32 2
  %large = icmp uge i64 %bytes, 512
  %align_mask = select i1 %large, i64 63, i64 7
  %capped = call i64 @llvm.umin.i64(i64 %bytes, i64 4611686018427387904)  ; So that nothing below wraps.
  %padded = add i64 %capped, 7
  %words = and i64 %padded, -8
  br label %try
try:
  %cursor = load ptr, ptr %call
  %end = load ptr, ptr %end.at
  %address = ptrtoint ptr %cursor to i64
  %negated = sub i64 0, %address
  %gap = and i64 %negated, %align_mask
  %padding = select i1 %large, i64 %gap, i64 0
  %memory = getelementptr i8, ptr %cursor, i64 %padding
  %count.at = getelementptr i8, ptr %memory, i64 %words
  %fits = icmp ult ptr %count.at, %end
  br i1 %fits, label %take, label %grow, !prof !{!"branch_weights", i32 2000, i32 1}
grow:
  call void @enzbench_arena_grow(ptr %call, i64 %bytes, ptr %slot)
  br label %try
take:
  %old_count.at = getelementptr i64, ptr %cursor, i64 -1
  %old_count = load i64, ptr %old_count.at
  %is_tape = icmp ne ptr %slot, null
  %counted = select i1 %is_tape, i64 %bytes, i64 0
  %count = add i64 %old_count, %counted
  store i64 %count, ptr %count.at
  %above = getelementptr i64, ptr %count.at, i64 1
  store ptr %above, ptr %call
  ret ptr %memory
}

define linkonce_odr void @enzbench_lend(ptr %memory) alwaysinline nounwind {
  ret void
}

define linkonce_odr ptr @enzbench_cursor(ptr %call) alwaysinline nounwind {
  %cursor = load ptr, ptr %call
  ret ptr %cursor
}

define linkonce_odr void @enzbench_rewind(ptr %call, ptr %mark) alwaysinline nounwind {
  %cursor = load ptr, ptr %call
  %count.at = getelementptr i64, ptr %cursor, i64 -1
  %count = load i64, ptr %count.at
  %peak.at = getelementptr %Call, ptr %call, i32 0, i32 3
  %peak = load i64, ptr %peak.at
  %highest = call i64 @llvm.umax.i64(i64 %peak, i64 %count)
  store i64 %highest, ptr %peak.at
  %floor.at = getelementptr %Call, ptr %call, i32 0, i32 1
  %floor = load ptr, ptr %floor.at
  %above_floor = icmp uge ptr %mark, %floor
  %below_cursor = icmp ule ptr %mark, %cursor
  %in_this_chunk = and i1 %above_floor, %below_cursor
  br i1 %in_this_chunk, label %rewind, label %shrink, !prof !{!"branch_weights", i32 2000, i32 1}
rewind:
  store ptr %mark, ptr %call
  ret void
shrink:
  call void @enzbench_arena_shrink(ptr %call, ptr %mark)
  ret void
}
