; Memory from the system, and lists of blocks. Everything here but `block_at` needs the lock.
;
; A segment holds slots of one size, a power of two, and is aligned to a *granule* of 2^18 bytes. A table
; of granules leads from any address to its segment, and a shift from there to its block. So bounds checks
; find the block around a pointer in constant time, and `free` knows a pointer that malloc never returned.

@directory = internal global [32768 x ptr] zeroinitializer  ; Pages of 32768 granules each.
@segments = internal global ptr null
@free_lists = internal global [64 x %List] zeroinitializer  ; By shift.
@spare = internal global i64 0                              ; Bytes in free slots.

define internal void @start_heap() {
entry:
  br label %loop
loop:
  %shift = phi i64 [ 0, %entry ], [ %next, %loop ]
  %list = getelementptr %List, ptr @free_lists, i64 %shift
  call void @empty_list(ptr %list)
  %next = add i64 %shift, 1
  %more = icmp ult i64 %next, 64
  br i1 %more, label %loop, label %done
done:
  ret void
}

define internal void @join(ptr %first, ptr %second) alwaysinline {
  store ptr %second, ptr %first
  %previous.at = getelementptr %List, ptr %second, i32 0, i32 1
  store ptr %first, ptr %previous.at
  ret void
}

define internal void @empty_list(ptr %list) alwaysinline {
  call void @join(ptr %list, ptr %list)
  ret void
}

define internal i1 @is_empty(ptr %list) alwaysinline {
  %first = load ptr, ptr %list
  %empty = icmp eq ptr %first, %list
  ret i1 %empty
}

define internal void @unlink(ptr %block) alwaysinline {
  %next = load ptr, ptr %block
  %previous.at = getelementptr %List, ptr %block, i32 0, i32 1
  %previous = load ptr, ptr %previous.at
  call void @join(ptr %previous, ptr %next)
  ret void
}

define internal void @push(ptr %list, ptr %block) alwaysinline {
  %first = load ptr, ptr %list
  call void @join(ptr %block, ptr %first)
  call void @join(ptr %list, ptr %block)
  ret void
}

; The block, free or not, whose slot holds `address`; null if that is no part of the heap.
define internal ptr @block_at(i64 %address) {
  %page.number = lshr i64 %address, 33
  %plausible = icmp ult i64 %page.number, 32768
  br i1 %plausible, label %find_page, label %none
find_page:
  %page.at = getelementptr ptr, ptr @directory, i64 %page.number
  %page = load ptr, ptr %page.at
  %no_page = icmp eq ptr %page, null
  br i1 %no_page, label %none, label %find_segment
find_segment:
  %granule = lshr i64 %address, 18
  %entry = and i64 %granule, 32767
  %segment.at = getelementptr ptr, ptr %page, i64 %entry
  %segment = load ptr, ptr %segment.at
  %no_segment = icmp eq ptr %segment, null
  br i1 %no_segment, label %none, label %find_block
find_block:
  %start.at = getelementptr %Segment, ptr %segment, i32 0, i32 2
  %shift.at = getelementptr %Segment, ptr %segment, i32 0, i32 4
  %start = load i64, ptr %start.at
  %shift = load i64, ptr %shift.at
  %offset = sub i64 %address, %start
  %slot = lshr i64 %offset, %shift
  %block = getelementptr %Segment, ptr %segment, i32 0, i32 6, i64 %slot
  ret ptr %block
none:
  ret ptr null
}

define internal void @enter_in_directory(i64 %start, i64 %bytes, ptr %segment) {
entry:
  %end = add i64 %start, %bytes
  br label %loop
loop:
  %address = phi i64 [ %start, %entry ], [ %next, %write ]
  %page.number = lshr i64 %address, 33
  %page.at = getelementptr ptr, ptr @directory, i64 %page.number
  %old_page = load ptr, ptr %page.at
  %missing = icmp eq ptr %old_page, null
  br i1 %missing, label %add_page, label %write
add_page:
  %new_page = call ptr @calloc(i64 32768, i64 8)
  store atomic ptr %new_page, ptr %page.at release, align 8
  br label %write
write:
  %page = phi ptr [ %old_page, %loop ], [ %new_page, %add_page ]
  %granule = lshr i64 %address, 18
  %index = and i64 %granule, 32767
  %segment.at = getelementptr ptr, ptr %page, i64 %index
  store atomic ptr %segment, ptr %segment.at release, align 8
  %next = add i64 %address, 262144
  %more = icmp ult i64 %next, %end
  br i1 %more, label %loop, label %done
done:
  ret void
}

define internal void @add_to(ptr %counter, i64 %amount) alwaysinline {
  %old = load i64, ptr %counter
  %new = add i64 %old, %amount
  store i64 %new, ptr %counter
  ret void
}

; Fills the free list for `shift`, unless the system refuses. Pages that are never touched cost nothing.
define internal void @add_segment(i64 %shift) {
entry:
  %slot_bytes = shl i64 1, %shift
  %bytes = call i64 @llvm.umax.i64(i64 %slot_bytes, i64 262144)
  %padded = add i64 %bytes, 262144
  %flags = load i32, ptr @map_flags
  %mapping = call ptr @mmap(ptr null, i64 %padded, i32 3, i32 %flags, i32 -1, i64 0)
  %mapping.bits = ptrtoint ptr %mapping to i64
  %refused = icmp eq i64 %mapping.bits, -1
  br i1 %refused, label %done, label %mapped
mapped:
  %large = icmp uge i64 %bytes, 4194304
  br i1 %large, label %advise, label %describe
advise:
  call void @prefer_huge_pages(ptr %mapping, i64 %padded)
  br label %describe
describe:
  %rounded = add i64 %mapping.bits, 262143
  %start = and i64 %rounded, -262144
  %slots = lshr i64 %bytes, %shift
  %record.end = getelementptr %Segment, ptr null, i32 0, i32 6, i64 %slots
  %record.bytes = ptrtoint ptr %record.end to i64
  %segment = call ptr @calloc(i64 1, i64 %record.bytes)
  %mapping.at = getelementptr %Segment, ptr %segment, i32 0, i32 1
  %start.at = getelementptr %Segment, ptr %segment, i32 0, i32 2
  %bytes.at = getelementptr %Segment, ptr %segment, i32 0, i32 3
  %shift.at = getelementptr %Segment, ptr %segment, i32 0, i32 4
  store ptr %mapping, ptr %mapping.at
  store i64 %start, ptr %start.at
  store i64 %bytes, ptr %bytes.at
  store i64 %shift, ptr %shift.at
  %others = load ptr, ptr @segments
  store ptr %others, ptr %segment
  store ptr %segment, ptr @segments
  %list = getelementptr %List, ptr @free_lists, i64 %shift
  br label %cut
cut:
  %remaining = phi i64 [ %slots, %describe ], [ %slot, %cut ]
  %slot = sub i64 %remaining, 1
  %block = getelementptr %Segment, ptr %segment, i32 0, i32 6, i64 %slot
  %offset = shl i64 %slot, %shift
  %address = add i64 %start, %offset
  %address.at = getelementptr %Block, ptr %block, i32 0, i32 2
  %size.at = getelementptr %Block, ptr %block, i32 0, i32 3
  %segment.at = getelementptr %Block, ptr %block, i32 0, i32 4
  store i64 %address, ptr %address.at
  store i64 -1, ptr %size.at
  store ptr %segment, ptr %segment.at
  call void @push(ptr %list, ptr %block)
  %more = icmp ne i64 %slot, 0
  br i1 %more, label %cut, label %publish
publish:
  call void @add_to(ptr @spare, i64 %bytes)
  call void @enter_in_directory(i64 %start, i64 %bytes, ptr %segment)
  br label %done
done:
  ret void
}

define internal void @remove_segment(ptr %segment) {
entry:
  %mapping.at = getelementptr %Segment, ptr %segment, i32 0, i32 1
  %start.at = getelementptr %Segment, ptr %segment, i32 0, i32 2
  %bytes.at = getelementptr %Segment, ptr %segment, i32 0, i32 3
  %shift.at = getelementptr %Segment, ptr %segment, i32 0, i32 4
  %mapping = load ptr, ptr %mapping.at
  %start = load i64, ptr %start.at
  %bytes = load i64, ptr %bytes.at
  %shift = load i64, ptr %shift.at
  %slots = lshr i64 %bytes, %shift
  br label %withdraw
withdraw:
  %slot = phi i64 [ 0, %entry ], [ %next, %withdraw ]
  %block = getelementptr %Segment, ptr %segment, i32 0, i32 6, i64 %slot
  call void @unlink(ptr %block)
  %next = add i64 %slot, 1
  %more = icmp ult i64 %next, %slots
  br i1 %more, label %withdraw, label %unmap
unmap:
  call void @enter_in_directory(i64 %start, i64 %bytes, ptr null)
  %less = sub i64 0, %bytes
  call void @add_to(ptr @spare, i64 %less)
  %padded = add i64 %bytes, 262144
  call i32 @munmap(ptr %mapping, i64 %padded)
  call void @free(ptr %segment)
  ret void
}

; Gives unused segments back to the system, newest first, until no more than `keep` bytes are spare.
define internal void @trim(i64 %keep) {
entry:
  br label %loop
loop:
  %link = phi ptr [ @segments, %entry ], [ %segment, %examine ], [ %link, %remove ]
  %segment = load ptr, ptr %link
  %spare = load i64, ptr @spare
  %enough = icmp sle i64 %spare, %keep
  %at_end = icmp eq ptr %segment, null
  %finished = or i1 %enough, %at_end
  br i1 %finished, label %done, label %examine
examine:
  %live.at = getelementptr %Segment, ptr %segment, i32 0, i32 5
  %live = load i64, ptr %live.at
  %unused = icmp eq i64 %live, 0
  br i1 %unused, label %remove, label %loop
remove:
  %rest = load ptr, ptr %segment
  store ptr %rest, ptr %link
  call void @remove_segment(ptr %segment)
  br label %loop
done:
  ret void
}
