; The streams that checked code has closed, each in the slot that its address picks. A later one may take
; the slot, so a mistake can be missed, but none is imagined.

@closed_streams = internal global [4093 x i64] zeroinitializer

define internal ptr @slot_of_stream(i64 %stream) alwaysinline {
  %index = urem i64 %stream, 4093
  %slot = getelementptr i64, ptr @closed_streams, i64 %index
  ret ptr %slot
}

define i64 @enzbench_note_stream(i64 %stream, i64 %is_closed) {
  %slot = call ptr @slot_of_stream(i64 %stream)
  %note = mul i64 %stream, %is_closed
  store atomic i64 %note, ptr %slot monotonic, align 8
  ret i64 0
}

define i64 @enzbench_is_closed(i64 %stream) {
  %slot = call ptr @slot_of_stream(i64 %stream)
  %note = load atomic i64, ptr %slot monotonic, align 8
  %is_closed = icmp eq i64 %note, %stream
  %answer = zext i1 %is_closed to i64
  ret i64 %answer
}
