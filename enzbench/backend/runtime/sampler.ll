; Notes where a thread is whenever a tick reaches it. sampler.py sends the ticks and reads the notes.

declare i32 @clock_gettime(i32, ptr)

%Sample = type {
  i64,         ; 0 nanoseconds   of CPU time since the sample before
  [23 x ptr]   ; 1 trace         code addresses, innermost first
}

%Sampler = type {
  i64,   ; 0 clock      the thread's CPU time after the last sample
  i64,   ; 1 least      nanoseconds; a thread that had less of the CPU since then is not sampled
  i64,   ; 2 count
  i64,   ; 3 capacity
  ptr    ; 4 samples
}

define void @enzbench_set_sampler(ptr %sampler) {
  %thread = call ptr @enzbench_thread()
  %sampler.at = getelementptr %Thread, ptr %thread, i32 0, i32 15
  store volatile ptr %sampler, ptr %sampler.at
  ret void
}

define internal i64 @cpu_time() {
  %time = alloca { i64, i64 }
  %clock = load i32, ptr @cpu_clock
  call i32 @clock_gettime(i32 %clock, ptr %time)
  %both = load { i64, i64 }, ptr %time
  %seconds = extractvalue { i64, i64 } %both, 0
  %rest = extractvalue { i64, i64 } %both, 1
  %whole = mul i64 %seconds, 1000000000
  %nanoseconds = add i64 %whole, %rest
  ret i64 %nanoseconds
}

; Whether the thread is being sampled.
define internal i1 @offer_tick(ptr %thread, i64 %place, ptr %context) {
entry:
  %unknown = icmp eq ptr %thread, null
  br i1 %unknown, label %decline, label %look
look:
  %sampler.at = getelementptr %Thread, ptr %thread, i32 0, i32 15
  %sampler = load volatile ptr, ptr %sampler.at
  %idle = icmp eq ptr %sampler, null
  br i1 %idle, label %decline, label %accept
accept:
  ; For the moment the thread counts as being in Python, so that a second tick leaves the unwinder alone.
  %place.at = getelementptr %Thread, ptr %thread, i32 0, i32 3
  %real_place = load volatile i64, ptr %place.at
  call void @set_place(ptr %thread, i64 2)
  %in_call = icmp ult i64 %place, 2
  call void @take_sample(ptr %sampler, i1 %in_call, ptr %context)
  call void @set_place(ptr %thread, i64 %real_place)
  ret i1 true
decline:
  ret i1 false
}

define internal void @take_sample(ptr %sampler, i1 %in_call, ptr %context) {
entry:
  %state = load %Sampler, ptr %sampler
  %then = extractvalue %Sampler %state, 0
  %least = extractvalue %Sampler %state, 1
  %count = extractvalue %Sampler %state, 2
  %capacity = extractvalue %Sampler %state, 3
  %samples = extractvalue %Sampler %state, 4
  %now = call i64 @cpu_time()
  %elapsed = sub i64 %now, %then
  %too_soon = icmp slt i64 %elapsed, %least
  br i1 %too_soon, label %done, label %due
due:
  %has_room = icmp slt i64 %count, %capacity
  %wanted = and i1 %in_call, %has_room
  br i1 %wanted, label %record, label %restart
record:
  %sample = getelementptr %Sample, ptr %samples, i64 %count
  store i64 %elapsed, ptr %sample
  %after_pc = call ptr @stopped_at(ptr %context)
  %trace = getelementptr %Sample, ptr %sample, i32 0, i32 1
  store ptr %after_pc, ptr %trace
  %callers = getelementptr ptr, ptr %trace, i64 1
  call i32 @backtrace(ptr %callers, i32 22)
  %count.at = getelementptr %Sampler, ptr %sampler, i32 0, i32 2
  call void @add_to(ptr %count.at, i64 1)
  br label %restart
restart:
  %afterwards = call i64 @cpu_time()  ; Sampling's own time belongs to no line.
  store i64 %afterwards, ptr %sampler
  br label %done
done:
  ret void
}

; For just after linking: the unwinder allocates when it first meets new code, which a handler must not do.
define void @enzbench_warm_unwinder() {
  %trace = alloca [8 x ptr]
  call i32 @backtrace(ptr %trace, i32 8)
  ret void
}
