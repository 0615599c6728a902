; The arena's fast paths. They are inlined *after* optimisation: until then LLVM sees an allocator whose
; every result is fresh memory, which it could not tell from the pointer arithmetic below.

declare void @enzbench_arena_grow(ptr, i64, i64) cold nounwind
declare void @enzbench_arena_shrink(ptr, ptr) cold nounwind

define linkonce_odr ptr @enzbench_bump(ptr %call, i64 %bytes, i64 %slot) alwaysinline nounwind {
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
  %trailer.at = getelementptr i8, ptr %memory, i64 %words
  %fits = icmp ult ptr %trailer.at, %end
  br i1 %fits, label %take, label %grow, !prof !{!"branch_weights", i32 2000, i32 1}
grow:
  call void @enzbench_arena_grow(ptr %call, i64 %bytes, i64 %slot)
  br label %try
take:
  %whose = shl i64 %slot, 49
  %under = shl i64 %padding, 43
  %head = or i64 %whose, %under
  %trailer = or i64 %head, %bytes
  store i64 %trailer, ptr %trailer.at
  %above = getelementptr i64, ptr %trailer.at, i64 1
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
  %census.at = getelementptr %Call, ptr %call, i32 0, i32 3
  %census = load ptr, ptr %census.at
  %uncounted = icmp eq ptr %census, null
  %floor.at = getelementptr %Call, ptr %call, i32 0, i32 1
  %floor = load ptr, ptr %floor.at
  %above_floor = icmp uge ptr %mark, %floor
  %below_cursor = icmp ule ptr %mark, %cursor
  %in_this_chunk = and i1 %above_floor, %below_cursor
  %is_simple = and i1 %in_this_chunk, %uncounted
  br i1 %is_simple, label %rewind, label %shrink, !prof !{!"branch_weights", i32 2000, i32 1}
rewind:
  store ptr %mark, ptr %call
  ret void
shrink:
  call void @enzbench_arena_shrink(ptr %call, ptr %mark)
  ret void
}
