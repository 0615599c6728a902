; What a Halide pipeline needs of its runtime, but for the errors, which halide.py defines.

declare void @enzbench.independent(i64) nomerge nounwind willreturn memory(inaccessiblemem: readwrite)
declare noalias ptr @aligned_alloc(i64, i64)
declare void @free(ptr)
declare i32 @llvm.umax.i32(i32, i32)

; Calls the task for each of `count` numbers from `first` on. Returns 0, or the code of one that failed.
define linkonce_odr i32 @halide_do_par_for(ptr %context, ptr %task, i32 %first, i32 %count, ptr %closure) alwaysinline {
entry:
  %end = sext i32 %count to i64
  br label %test
test:
  %position = phi i64 [ 0, %entry ], [ %next, %par_for ]
  %status = phi i32 [ 0, %entry ], [ %worst, %par_for ]
  %more = icmp slt i64 %position, %end
  br i1 %more, label %par_for, label %done
par_for:
  call void @enzbench.independent(i64 %position)
  %narrow = trunc nsw i64 %position to i32
  %number = add nsw i32 %first, %narrow
  %code = call i32 %task(ptr %context, i32 %number, ptr %closure)
  %worst = call i32 @llvm.umax.i32(i32 %status, i32 %code)
  %next = add nuw nsw i64 %position, 1
  br label %test
done:
  ret i32 %status
}

; Halide counts on this alignment, and may read a little past the end.
define linkonce_odr ptr @halide_malloc(ptr %context, i64 %bytes) alwaysinline {
  %padded = add i64 %bytes, 128
  %block = call ptr @aligned_alloc(i64 128, i64 %padded)
  ret ptr %block
}

define linkonce_odr void @halide_free(ptr %context, ptr %block) alwaysinline {
  call void @free(ptr %block)
  ret void
}
