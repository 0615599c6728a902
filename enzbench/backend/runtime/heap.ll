; malloc and free for compiled code.
;
; Blocks do not come from the C library's heap, so a stray write or a use after free cannot corrupt
; Python's memory. Each belongs to the call that made it, and all count against one limit.

@enzbench_memory_limit = global i64 0
@enzbench_memory_used = global i64 0
@colour = internal global i64 0

@out_of_memory = private constant [14 x i8] c"out_of_memory\00"
@double_free = private constant [12 x i8] c"double_free\00"
@invalid_free = private constant [13 x i8] c"invalid_free\00"

; What a block counts for: a small one takes its whole slot and its record; a large one, the pages it uses.
define internal i64 @cost(i64 %size, i64 %shift) alwaysinline {
  %slot_bytes = shl i64 1, %shift
  %whole = add i64 %slot_bytes, 48
  %paged = add i64 %size, 4096
  %cost = call i64 @llvm.umin.i64(i64 %whole, i64 %paged)
  ret i64 %cost
}

; Moves a free block to `owner`, under the lock. Null if the limit, or the system, says no.
define internal ptr @take_block(ptr %owner, i64 %size, i64 %align) {
entry:
  ; One byte more, so that a pointer just past the end still lies in the slot. Blocks of 2 KB and up get
  ; a page more to be staggered in: arrays that all began at a power of two would evict each other.
  %staggered = icmp uge i64 %size, 2048
  %slack = select i1 %staggered, i64 4096, i64 0
  %padded = add i64 %size, %slack
  %alignment = call i64 @llvm.umax.i64(i64 %align, i64 32)
  %align_mask = sub i64 %alignment, 1
  %highest = or i64 %padded, %align_mask
  %zeros = call i64 @llvm.ctlz.i64(i64 %highest, i1 false)
  %shift = sub i64 64, %zeros
  %cost = call i64 @cost(i64 %size, i64 %shift)
  %limit = load i64, ptr @enzbench_memory_limit
  %used = load i64, ptr @enzbench_memory_used
  %total = add i64 %used, %cost
  %asked = or i64 %size, %align_mask
  %sane = icmp ult i64 %asked, 70368744177664
  %within_limit = icmp ule i64 %total, %limit
  %allowed = select i1 %sane, i1 %within_limit, i1 false
  br i1 %allowed, label %look, label %refuse
look:
  %list = getelementptr %List, ptr @free_lists, i64 %shift
  %none_free = call i1 @is_empty(ptr %list)
  br i1 %none_free, label %grow, label %take
grow:
  %headroom = sub i64 %limit, %total
  call void @trim(i64 %headroom)
  call void @add_segment(i64 %shift)
  %still_none = call i1 @is_empty(ptr %list)
  br i1 %still_none, label %refuse, label %take
take:
  %block = load ptr, ptr %list
  call void @unlink(ptr %block)
  call void @push(ptr %owner, ptr %block)
  %start.at = getelementptr %Block, ptr %block, i32 0, i32 2
  %size.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %segment.at = getelementptr %Block, ptr %block, i32 0, i32 4
  %old_start = load i64, ptr %start.at
  %has_pages = icmp ugt i64 %shift, 12
  %slot_mask = select i1 %has_pages, i64 -4096, i64 -1
  %slot = and i64 %old_start, %slot_mask
  call void @add_to(ptr @colour, i64 %slack)
  %turn = load i64, ptr @colour
  %lines = lshr i64 %turn, 12
  %spread = mul i64 %lines, 1088  ; 17 cache lines further on each time.
  %in_page = select i1 %staggered, i64 4095, i64 0
  %keep_aligned = xor i64 %align_mask, -1
  %stagger_mask = and i64 %in_page, %keep_aligned
  %stagger = and i64 %spread, %stagger_mask
  %start = add i64 %slot, %stagger
  store i64 %start, ptr %start.at
  store i64 %size, ptr %size.at
  %segment = load ptr, ptr %segment.at
  call void @account(ptr %segment, i64 %size, i64 1)
  ret ptr %block
refuse:
  ret ptr null
}

; `change` is 1 for a block that is taken and -1 for one that is returned.
define internal void @account(ptr %segment, i64 %size, i64 %change) alwaysinline {
  %shift.at = getelementptr %Segment, ptr %segment, i32 0, i32 4
  %live.at = getelementptr %Segment, ptr %segment, i32 0, i32 5
  %shift = load i64, ptr %shift.at
  call void @add_to(ptr %live.at, i64 %change)
  %cost = call i64 @cost(i64 %size, i64 %shift)
  %more_used = mul i64 %cost, %change
  call void @add_to(ptr @enzbench_memory_used, i64 %more_used)
  %opposite = sub i64 0, %change
  %more_spare = shl i64 %opposite, %shift
  call void @add_to(ptr @spare, i64 %more_spare)
  ret void
}

define internal void @return_block(ptr %block) {
  %size.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %size = load i64, ptr %size.at
  %in_use = icmp sge i64 %size, 0
  br i1 %in_use, label %return, label %done
return:
  store i64 -1, ptr %size.at
  %segment.at = getelementptr %Block, ptr %block, i32 0, i32 4
  %segment = load ptr, ptr %segment.at
  call void @account(ptr %segment, i64 %size, i64 -1)
  %shift.at = getelementptr %Segment, ptr %segment, i32 0, i32 4
  %shift = load i64, ptr %shift.at
  %list = getelementptr %List, ptr @free_lists, i64 %shift
  call void @unlink(ptr %block)
  call void @push(ptr %list, ptr %block)
  br label %done
done:
  ret void
}

define internal void @free_list(ptr %list) {
entry:
  br label %loop
loop:
  %block = load ptr, ptr %list
  %empty = icmp eq ptr %block, %list
  br i1 %empty, label %done, label %return
return:
  call void @return_block(ptr %block)
  br label %loop
done:
  ret void
}

; A block for `owner`, or a MemoryError. The caller has entered the runtime.
define internal ptr @allocate(ptr %owner, i64 %size, i64 %align, i64 %label) {
  call i32 @pthread_mutex_lock(ptr @lock)
  %block = call ptr @take_block(ptr %owner, i64 %size, i64 %align)
  %used = load i64, ptr @enzbench_memory_used
  call i32 @pthread_mutex_unlock(ptr @lock)
  %refused = icmp eq ptr %block, null
  br i1 %refused, label %fail, label %done
fail:
  call void @fail(ptr @out_of_memory, i64 %size, i64 %label, i64 %used)
  unreachable
done:
  %label.at = getelementptr %Block, ptr %block, i32 0, i32 5
  store i64 %label, ptr %label.at
  ret ptr %block
}

define internal ptr @start_of(ptr %block) alwaysinline {
  %start.at = getelementptr %Block, ptr %block, i32 0, i32 2
  %start = load ptr, ptr %start.at
  ret ptr %start
}

; `slot` is 0, unless the reverse sweep will need the block.
define ptr @enzbench_allocate(i64 %size, i64 %align, i64 %slot) {
  %thread = call ptr @enter_runtime()
  %call.at = getelementptr %Thread, ptr %thread, i32 0, i32 1
  %call = load ptr, ptr %call.at
  %blocks = getelementptr %Call, ptr %call, i32 0, i32 4
  %caller = call ptr @llvm.returnaddress(i32 0)
  %maker = ptrtoint ptr %caller to i64
  %has_slot = icmp ne i64 %slot, 0
  %label = select i1 %has_slot, i64 %slot, i64 %maker
  %block = call ptr @allocate(ptr %blocks, i64 %size, i64 %align, i64 %label)
  call void @follow_block(ptr %call, ptr %block, i64 1)
  %memory = call ptr @start_of(ptr %block)
  call void @leave_runtime(ptr %thread)
  ret ptr %memory
}

; The live block that begins at `memory`, or a NativeFault.
define internal ptr @block_to_free(ptr %memory) {
  %address = ptrtoint ptr %memory to i64
  %block = call ptr @block_at(i64 %address)
  %foreign = icmp eq ptr %block, null
  br i1 %foreign, label %invalid, label %on_heap
on_heap:
  %start.at = getelementptr %Block, ptr %block, i32 0, i32 2
  %start = load i64, ptr %start.at
  %at_start = icmp eq i64 %start, %address
  br i1 %at_start, label %whole, label %invalid
whole:
  %size.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %size = load i64, ptr %size.at
  %freed = icmp slt i64 %size, 0
  br i1 %freed, label %twice, label %done
invalid:
  call void @fail(ptr @invalid_free, i64 %address, i64 0, i64 0)
  unreachable
twice:
  call void @fail(ptr @double_free, i64 %address, i64 0, i64 0)
  unreachable
done:
  ret ptr %block
}

define void @enzbench_free(ptr %memory) {
  %is_null = icmp eq ptr %memory, null
  br i1 %is_null, label %done, label %free
free:
  %thread = call ptr @enter_runtime()
  %block = call ptr @block_to_free(ptr %memory)
  %call.at = getelementptr %Thread, ptr %thread, i32 0, i32 1
  %call = load ptr, ptr %call.at
  %census = call ptr @census_of(ptr %call)
  %counting = icmp ne ptr %census, null
  br i1 %counting, label %count, label %return
count:
  call void @settle(ptr %call)
  call void @tally_block(ptr %census, ptr %block, i64 -1)
  br label %return
return:
  call i32 @pthread_mutex_lock(ptr @lock)
  call void @return_block(ptr %block)
  call i32 @pthread_mutex_unlock(ptr @lock)
  call void @leave_runtime(ptr %thread)
  br label %done
done:
  ret void
}

define i64 @enzbench_block_size(ptr %memory) {
  %is_null = icmp eq ptr %memory, null
  br i1 %is_null, label %nothing, label %look
look:
  %block = call ptr @block_to_free(ptr %memory)
  %size.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %size = load i64, ptr %size.at
  ret i64 %size
nothing:
  ret i64 0
}

define ptr @enzbench_realloc(ptr %old, i64 %size) {
  %old_size = call i64 @enzbench_block_size(ptr %old)
  %new = call ptr @enzbench_allocate(i64 %size, i64 16, i64 0)
  %kept = call i64 @llvm.umin.i64(i64 %old_size, i64 %size)
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 %kept, i1 false)
  call void @enzbench_free(ptr %old)
  ret ptr %new
}

; ---- C's own names, for calls through pointers, and so that what strdup returns can be freed

define ptr @enzbench_c_malloc(i64 %size) {
  %memory = call ptr @enzbench_allocate(i64 %size, i64 16, i64 0)
  ret ptr %memory
}

define ptr @enzbench_c_calloc(i64 %count, i64 %each) {
  %product = call { i64, i1 } @llvm.umul.with.overflow.i64(i64 %count, i64 %each)
  %wrapped = extractvalue { i64, i1 } %product, 0
  %overflowed = extractvalue { i64, i1 } %product, 1
  %size = select i1 %overflowed, i64 -1, i64 %wrapped
  %memory = call ptr @enzbench_allocate(i64 %size, i64 16, i64 0)
  call void @llvm.memset.p0.i64(ptr %memory, i8 0, i64 %size, i1 false)
  ret ptr %memory
}

define ptr @enzbench_c_strdup(ptr %text) {
  %length = call i64 @strlen(ptr %text)
  %size = add i64 %length, 1
  %copy = call ptr @enzbench_allocate(i64 %size, i64 16, i64 0)
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %text, i64 %size, i1 false)
  ret ptr %copy
}
