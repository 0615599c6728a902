; The native half of entry.py: one caller for every thunk, and a loop for timing one.

declare ptr @enzbench_begin()
declare void @enzbench_declare(ptr, ptr, i64)
declare i1 @enzbench_run(ptr, ptr, ptr, i1)
declare void @enzbench_end(ptr, i1)
declare ptr @enzbench_tape_mark()
declare void @enzbench_tape_release(ptr)

%Extent = type { ptr, i64 }

; Runs `body(data)` under the guard. Returns the call's record, or null with a Python exception set.
define ptr @enzbench_guarded(ptr %body, ptr %data, ptr %extents, i64 %count, i1 zeroext %release_gil) {
entry:
  %record = call ptr @enzbench_begin()
  br label %next

next:
  %i = phi i64 [ 0, %entry ], [ %i.next, %declare ]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %declare, label %run

declare:
  %at = getelementptr %Extent, ptr %extents, i64 %i
  %extent = load %Extent, ptr %at
  %start = extractvalue %Extent %extent, 0
  %bytes = extractvalue %Extent %extent, 1
  call void @enzbench_declare(ptr %record, ptr %start, i64 %bytes)
  %i.next = add i64 %i, 1
  br label %next

run:
  %ok = call i1 @enzbench_run(ptr %record, ptr %body, ptr %data, i1 %release_gil)
  %result = select i1 %ok, ptr %record, ptr null
  ret ptr %result
}

; As above, `rounds` times, each in a record of its own. False if one failed.
define i1 @enzbench_rounds(ptr %body, ptr %data, ptr %extents, i64 %count, i64 %rounds, i1 zeroext %free_heap) {
entry:
  br label %round

round:
  %done = phi i64 [ 0, %entry ], [ %done.next, %end ]
  %record = call ptr @enzbench_guarded(ptr %body, ptr %data, ptr %extents, i64 %count, i1 zeroext true)
  %ok = icmp ne ptr %record, null
  br i1 %ok, label %end, label %exit

end:
  call void @enzbench_end(ptr %record, i1 %free_heap)
  %done.next = add i64 %done, 1
  %again = icmp slt i64 %done.next, %rounds
  br i1 %again, label %round, label %exit

exit:
  ret i1 %ok
}

%Loop = type { ptr, ptr, i64, i64 } ; The thunk, its frame, how many calls, and how many copies follow.
%Copy = type { ptr, ptr, i64 }      ; To, from, bytes.

; The thunk is called through a pointer, so that LLVM can neither hoist it nor vectorise across calls.
define void @enzbench_repeat(ptr %data) {
entry:
  %loop = load %Loop, ptr %data
  %thunk = extractvalue %Loop %loop, 0
  %frame = extractvalue %Loop %loop, 1
  %calls = extractvalue %Loop %loop, 2
  %count = extractvalue %Loop %loop, 3
  %copies = getelementptr %Loop, ptr %data, i64 1
  %mark = call ptr @enzbench_tape_mark()
  br label %next

next:
  %done = phi i64 [ 0, %entry ], [ %done.next, %call ]
  %again = icmp slt i64 %done, %calls
  br i1 %again, label %restore, label %exit

restore:
  %i = phi i64 [ 0, %next ], [ %i.next, %copy ]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %copy, label %call

copy:
  %at = getelementptr %Copy, ptr %copies, i64 %i
  %what = load %Copy, ptr %at
  %to = extractvalue %Copy %what, 0
  %from = extractvalue %Copy %what, 1
  %bytes = extractvalue %Copy %what, 2
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %bytes, i1 false)
  %i.next = add i64 %i, 1
  br label %restore

call:
  call void %thunk(ptr %frame)
  call void @enzbench_tape_release(ptr %mark)
  %done.next = add i64 %done, 1
  br label %next

exit:
  ret void
}
