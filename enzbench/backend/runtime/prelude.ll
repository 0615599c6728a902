; Linked into compiled code before it is optimised: thin wrappers that tell LLVM what the runtime does.

declare ptr @enzbench_call() memory(none) nounwind willreturn speculatable
declare noalias nonnull align 16 ptr @enzbench_allocate(i64, i64, i64) memory(inaccessiblemem: readwrite) nounwind
declare noalias nonnull align 8 ptr @enzbench_bump(ptr readnone, i64, i64)
    memory(inaccessiblemem: readwrite) nounwind willreturn
declare void @enzbench_lend(ptr) memory(inaccessiblemem: readwrite) nounwind willreturn
declare ptr @enzbench_cursor(ptr readnone) memory(inaccessiblemem: read) nounwind willreturn
declare void @enzbench_rewind(ptr, ptr) nounwind willreturn
declare { i64, i64 } @enzbench_extent(ptr readnone, ptr readnone captures(none))
    memory(inaccessiblemem: read) nounwind willreturn
declare i64 @enzbench_push_extent(ptr readnone, ptr readnone captures(none), i64)
    memory(inaccessiblemem: readwrite) nounwind
declare void @enzbench_pop_extents(ptr readnone, i64) memory(inaccessiblemem: readwrite) nounwind willreturn
declare i64 @enzbench_stack_room() memory(inaccessiblemem: read) nounwind willreturn

define linkonce_odr ptr @enzbench_malloc(i64 %bytes, i64 %align, i1 %zeroed) alwaysinline nounwind {
  %memory = call ptr @enzbench_tape_malloc(i64 %bytes, i64 %align, i1 %zeroed, i64 0)
  ret ptr %memory
}

define linkonce_odr ptr @enzbench_tape_malloc(i64 %bytes, i64 %align, i1 %zeroed, i64 %slot) alwaysinline nounwind {
  %memory = call ptr @enzbench_allocate(i64 %bytes, i64 %align, i64 %slot)
  br i1 %zeroed, label %zero, label %done
zero:
  call void @llvm.memset.p0.i64(ptr %memory, i8 0, i64 %bytes, i1 false)
  br label %done
done:
  ret ptr %memory
}

; Lending the memory to the runtime stops LLVM from moving a use of it past the release that ends it.
define linkonce_odr ptr @enzbench_tape_alloc(i64 %bytes, i64 %slot) alwaysinline nounwind {
  %call = call ptr @enzbench_call()
  %memory = call ptr @enzbench_bump(ptr %call, i64 %bytes, i64 %slot)
  call void @enzbench_lend(ptr %memory)
  ret ptr %memory
}

define linkonce_odr ptr @enzbench_tape_mark() alwaysinline nounwind {
  %call = call ptr @enzbench_call()
  %mark = call ptr @enzbench_cursor(ptr %call)
  ret ptr %mark
}

define linkonce_odr void @enzbench_tape_release(ptr %mark) alwaysinline nounwind {
  %call = call ptr @enzbench_call()
  call void @enzbench_rewind(ptr %call, ptr %mark)
  ret void
}

; ---- For transforms/checks

define linkonce_odr i64 @enzbench_offset_of(ptr %pointer) alwaysinline nounwind {
  %call = call ptr @enzbench_call()
  %extent = call { i64, i64 } @enzbench_extent(ptr %call, ptr %pointer)
  %offset = extractvalue { i64, i64 } %extent, 0
  ret i64 %offset
}

define linkonce_odr i64 @enzbench_size_at(ptr %pointer) alwaysinline nounwind {
  %call = call ptr @enzbench_call()
  %extent = call { i64, i64 } @enzbench_extent(ptr %call, ptr %pointer)
  %size = extractvalue { i64, i64 } %extent, 1
  ret i64 %size
}

define linkonce_odr i64 @enzbench_share(ptr %pointer, i64 %bytes) alwaysinline nounwind {
  %call = call ptr @enzbench_call()
  %earlier = call i64 @enzbench_push_extent(ptr %call, ptr %pointer, i64 %bytes)
  ret i64 %earlier
}

define linkonce_odr i64 @enzbench_unshare(i64 %earlier) alwaysinline nounwind {
  %call = call ptr @enzbench_call()
  call void @enzbench_pop_extents(ptr %call, i64 %earlier)
  ret i64 0
}

define linkonce_odr i64 @enzbench_stack_left() alwaysinline nounwind {
  %room = call i64 @enzbench_stack_room()
  ret i64 %room
}
