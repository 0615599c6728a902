; Which allocation a pointer belongs to, for the bounds checks that cannot tell when compiling.
;
; The heap knows its own blocks. Arguments are declared by the caller, and locals and globals by checked
; code when their addresses leave the function.

define void @enzbench_declare(ptr %call, ptr %start, i64 %bytes) {
entry:
  %extents.at = getelementptr %Call, ptr %call, i32 0, i32 7
  %declared.at = getelementptr %Call, ptr %call, i32 0, i32 8
  %capacity.at = getelementptr %Call, ptr %call, i32 0, i32 9
  %declared = load i64, ptr %declared.at
  %capacity = load i64, ptr %capacity.at
  %full = icmp eq i64 %declared, %capacity
  br i1 %full, label %grow, label %append
grow:
  %doubled = shl i64 %capacity, 1
  %larger = call i64 @llvm.umax.i64(i64 %doubled, i64 8)
  %table_bytes = shl i64 %larger, 4
  %old = load ptr, ptr %extents.at
  %new = call ptr @realloc(ptr %old, i64 %table_bytes)
  store ptr %new, ptr %extents.at
  store i64 %larger, ptr %capacity.at
  br label %append
append:
  %extents = load ptr, ptr %extents.at
  %start.at = getelementptr %Extent, ptr %extents, i64 %declared, i32 0
  %bytes.at = getelementptr %Extent, ptr %extents, i64 %declared, i32 1
  store ptr %start, ptr %start.at
  store i64 %bytes, ptr %bytes.at
  call void @add_to(ptr %declared.at, i64 1)
  ret void
}

; Returns what to give to `enzbench_pop_extents` when the memory's life ends.
define i64 @enzbench_push_extent(ptr %call, ptr %start, i64 %bytes) {
  %thread = call ptr @enter_runtime()
  %declared.at = getelementptr %Call, ptr %call, i32 0, i32 8
  %earlier = load i64, ptr %declared.at
  call void @enzbench_declare(ptr %call, ptr %start, i64 %bytes)
  call void @leave_runtime(ptr %thread)
  ret i64 %earlier
}

define void @enzbench_pop_extents(ptr %call, i64 %earlier) {
  %declared.at = getelementptr %Call, ptr %call, i32 0, i32 8
  store i64 %earlier, ptr %declared.at
  ret void
}

; The pointer's offset in its allocation, and that allocation's size. A freed block has no bytes. Memory
; that nobody declared is taken to be so vast that every check passes.
define { i64, i64 } @enzbench_extent(ptr %call, ptr %pointer) {
entry:
  %address = ptrtoint ptr %pointer to i64
  %declared = call { i64, i64 } @declared_extent(ptr %call, i64 %address)
  %declared_size = extractvalue { i64, i64 } %declared, 1
  %found = icmp sge i64 %declared_size, 0
  br i1 %found, label %is_declared, label %ask_heap
is_declared:
  ret { i64, i64 } %declared
ask_heap:
  %block = call ptr @block_at(i64 %address)
  %unknown = icmp eq ptr %block, null
  br i1 %unknown, label %vast, label %on_heap
on_heap:
  %start.at = getelementptr %Block, ptr %block, i32 0, i32 2
  %size.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %start = load i64, ptr %start.at
  %size = load i64, ptr %size.at
  %offset = sub i64 %address, %start
  %usable = call i64 @llvm.smax.i64(i64 %size, i64 0)
  %with_offset = insertvalue { i64, i64 } poison, i64 %offset, 0
  %extent = insertvalue { i64, i64 } %with_offset, i64 %usable, 1
  ret { i64, i64 } %extent
vast:
  ret { i64, i64 } { i64 1152921504606846976, i64 2305843009213693952 }
}

; The size is -1 if there is none. Views of one array may overlap, and a pointer just past one may be the
; start of the next, so this is the union of all that could be meant: a check never raises wrongly.
define internal { i64, i64 } @declared_extent(ptr %call, i64 %address) alwaysinline {
entry:
  %extents.at = getelementptr %Call, ptr %call, i32 0, i32 7
  %declared.at = getelementptr %Call, ptr %call, i32 0, i32 8
  %extents = load ptr, ptr %extents.at
  %declared = load i64, ptr %declared.at
  br label %loop
loop:
  %visited = phi i64 [ 0, %entry ], [ %one_more, %examine ]
  %before = phi i64 [ -1, %entry ], [ %most_before, %examine ]
  %after = phi i64 [ -1, %entry ], [ %most_after, %examine ]
  ; Deep recursion may declare very many. Only the first 32, which are the arguments and globals, and
  ; the last 32, which are the nearest locals, are searched.
  %searched = call i64 @llvm.umin.i64(i64 %declared, i64 64)
  %more = icmp ult i64 %visited, %searched
  br i1 %more, label %examine, label %finish
examine:
  %one_more = add i64 %visited, 1
  %skipped = sub i64 %declared, %searched
  %from_end = add i64 %visited, %skipped
  %early = icmp ult i64 %visited, 32
  %index = select i1 %early, i64 %visited, i64 %from_end
  %start.at = getelementptr %Extent, ptr %extents, i64 %index, i32 0
  %bytes.at = getelementptr %Extent, ptr %extents, i64 %index, i32 1
  %start = load i64, ptr %start.at
  %bytes = load i64, ptr %bytes.at
  %offset = sub i64 %address, %start
  %rest = sub i64 %bytes, %offset
  %touches = icmp ule i64 %offset, %bytes
  %its_before = select i1 %touches, i64 %offset, i64 -1
  %its_after = select i1 %touches, i64 %rest, i64 -1
  %most_before = call i64 @llvm.smax.i64(i64 %before, i64 %its_before)
  %most_after = call i64 @llvm.smax.i64(i64 %after, i64 %its_after)
  br label %loop
finish:
  ; Just past the end may be the start of something that was not declared, or not searched.
  %at_end = icmp eq i64 %after, 0
  %not_empty = icmp sgt i64 %before, 0
  %doubtful = and i1 %at_end, %not_empty
  %at_start = icmp eq i64 %before, 0
  %partial = icmp ugt i64 %declared, 64
  %maybe_an_end = and i1 %at_start, %partial
  %unsure = or i1 %doubtful, %maybe_an_end
  %sum = add i64 %before, %after
  %size = select i1 %unsure, i64 -1, i64 %sum
  %with_offset = insertvalue { i64, i64 } poison, i64 %before, 0
  %extent = insertvalue { i64, i64 } %with_offset, i64 %size, 1
  ret { i64, i64 } %extent
}
