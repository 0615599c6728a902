; Each thread's record, and interrupts.
;
; Compiled loops never poll, so they pay nothing. A watchdog thread sends a *tick*, a signal of no other
; use, to a thread that has been in one call for a while. If the tick lands in compiled code, which holds
; no lock, its handler lets Python run its own signal handlers, and abandons the call if one raises.
; SIGINT itself stays Python's, however often a kernel installs its handler again.

@key = internal global i64 0
@threads = internal global ptr null
@lock = internal global [8 x i64] zeroinitializer  ; Guards that list, and the heap.
@main_thread = internal global i64 0
@enzbench_math_libraries = global [2 x ptr] zeroinitializer  ; Where libm and libmvec are loaded.

@interrupt = private constant [10 x i8] c"interrupt\00"
@stack_overflow = private constant [15 x i8] c"stack_overflow\00"

define void @enzbench_start() {
  call i32 @pthread_key_create(ptr @key, ptr @forget_thread)
  call void @start_heap()
  %trace = alloca ptr
  call i32 @backtrace(ptr %trace, i32 1)  ; Its first use loads a library, which a handler must not do.
  ret void
}

; Also runs in the child of a fork, which inherits no threads.
define void @enzbench_start_watchdog(i64 %main_thread) {
  %id = alloca i64
  store i64 %main_thread, ptr @main_thread
  call i32 @pthread_mutex_init(ptr @lock, ptr null)
  call i32 @pthread_create(ptr %id, ptr null, ptr @watchdog, ptr null)
  ret void
}

; Null if this thread has never run compiled code.
define internal ptr @this_thread() alwaysinline {
  %key = load i64, ptr @key
  %thread = call ptr @pthread_getspecific(i64 %key)
  ret ptr %thread
}

define ptr @enzbench_thread() {
entry:
  %known = call ptr @this_thread()
  %is_new = icmp eq ptr %known, null
  br i1 %is_new, label %create, label %done
create:
  %thread = call ptr @calloc(i64 1, i64 ptrtoint (ptr getelementptr (%Thread, ptr null, i64 1) to i64))
  %id = call i64 @pthread_self()
  %id.at = getelementptr %Thread, ptr %thread, i32 0, i32 9
  store i64 %id, ptr %id.at

  ; Where the system sets the stack no limit, we set one of 256 MB.
  %lowest = call i64 @lowest_stack_address(i64 %id)
  %top = call i64 @stack_pointer()
  %allowed = sub i64 %top, 268435456
  %stack_low = call i64 @llvm.smax.i64(i64 %lowest, i64 %allowed)
  %stack_low.at = getelementptr %Thread, ptr %thread, i32 0, i32 10
  store i64 %stack_low, ptr %stack_low.at

  ; The handler of a stack overflow needs another stack to run on.
  %signal_stack = call ptr @malloc(i64 131072)
  %signal_stack.at = getelementptr %Thread, ptr %thread, i32 0, i32 11
  store ptr %signal_stack, ptr %signal_stack.at
  call void @set_signal_stack(ptr %signal_stack, i64 131072, i1 false)

  %key = load i64, ptr @key
  call i32 @pthread_setspecific(i64 %key, ptr %thread)
  call i32 @pthread_mutex_lock(ptr @lock)
  %others = load ptr, ptr @threads
  store ptr %others, ptr %thread
  store ptr %thread, ptr @threads
  call i32 @pthread_mutex_unlock(ptr @lock)
  ret ptr %thread
done:
  ret ptr %known
}

define internal void @forget_thread(ptr %thread) {
entry:
  call i32 @pthread_mutex_lock(ptr @lock)
  br label %search
search:
  %link = phi ptr [ @threads, %entry ], [ %next, %search ]
  %next = load ptr, ptr %link
  %found = icmp eq ptr %next, %thread
  br i1 %found, label %remove, label %search
remove:
  %rest = load ptr, ptr %thread
  store ptr %rest, ptr %link
  call i32 @pthread_mutex_unlock(ptr @lock)
  %signal_stack.at = getelementptr %Thread, ptr %thread, i32 0, i32 11
  %signal_stack = load ptr, ptr %signal_stack.at
  call void @set_signal_stack(ptr %signal_stack, i64 131072, i1 true)
  call void @free(ptr %signal_stack)
  call void @free(ptr %thread)
  ret void
}

; Interrupts the thread's present call, and every later one.
define void @enzbench_cancel(ptr %thread) {
  %cancelled.at = getelementptr %Thread, ptr %thread, i32 0, i32 5
  store volatile i64 1, ptr %cancelled.at
  ret void
}

define internal i64 @stack_pointer() alwaysinline {
  %pointer = call ptr @llvm.stacksave()
  %address = ptrtoint ptr %pointer to i64
  ret i64 %address
}

; Bytes of stack that compiled code may still use. 96 KB are kept back for the runtime and for Python.
define i64 @enzbench_stack_room() {
  %thread = call ptr @this_thread()
  %stack_low.at = getelementptr %Thread, ptr %thread, i32 0, i32 10
  %stack_low = load i64, ptr %stack_low.at
  %top = call i64 @stack_pointer()
  %left = sub i64 %top, %stack_low
  %room = sub i64 %left, 98304
  ret i64 %room
}

define internal void @set_place(ptr %thread, i64 %place) alwaysinline {
  %place.at = getelementptr %Thread, ptr %thread, i32 0, i32 3
  fence syncscope("singlethread") seq_cst
  store volatile i64 %place, ptr %place.at
  fence syncscope("singlethread") seq_cst
  ret void
}

; Begins a stretch that must not be left half done: no tick acts in it, and the stack cannot run out.
define internal ptr @enter_runtime() {
  %room = call i64 @enzbench_stack_room()
  %exhausted = icmp slt i64 %room, -32768
  br i1 %exhausted, label %overflow, label %enter
overflow:
  call void @fail(ptr @stack_overflow, i64 0, i64 0, i64 0)
  unreachable
enter:
  %thread = call ptr @this_thread()
  call void @set_place(ptr %thread, i64 1)
  ret ptr %thread
}

define internal void @leave_runtime(ptr %thread) {
  %due.at = getelementptr %Thread, ptr %thread, i32 0, i32 4
  %due = load volatile i64, ptr %due.at
  %missed_tick = icmp ne i64 %due, 0
  br i1 %missed_tick, label %poll, label %leave
poll:
  call void @look_for_interrupt(ptr %thread, ptr null)
  br label %leave
leave:
  call void @set_place(ptr %thread, i64 0)
  ret void
}

; A BLAS holds locks and runs threads of its own, so an interrupt waits until it has returned.
define ptr @enzbench_enter_library() {
  %thread = call ptr @enter_runtime()
  ret ptr %thread
}

define void @enzbench_leave_library(ptr %thread) {
  call void @leave_runtime(ptr %thread)
  ret void
}

define internal void @look_for_interrupt(ptr %thread, ptr %where) {
  call void @set_place(ptr %thread, i64 2)
  %due.at = getelementptr %Thread, ptr %thread, i32 0, i32 4
  store volatile i64 0, ptr %due.at
  %misses.at = getelementptr %Thread, ptr %thread, i32 0, i32 8
  store i64 0, ptr %misses.at
  %cancelled.at = getelementptr %Thread, ptr %thread, i32 0, i32 5
  %cancelled = load volatile i64, ptr %cancelled.at
  %is_cancelled = icmp ne i64 %cancelled, 0
  br i1 %is_cancelled, label %cancel, label %ask_python
cancel:
  call void @fail_at(ptr %where, ptr @interrupt, i64 0, i64 0, i64 0)
  unreachable
ask_python:
  %gil = call i32 @PyGILState_Ensure()
  %status = call i32 @PyErr_CheckSignals()
  call void @PyGILState_Release(i32 %gil)
  %raised = icmp slt i32 %status, 0
  br i1 %raised, label %abandon, label %go_on
abandon:
  call void @fail_at(ptr %where, ptr null, i64 0, i64 0, i64 0)
  unreachable
go_on:
  ret void
}

define internal ptr @watchdog(ptr %unused) {
entry:
  br label %sleep
sleep:
  ; A tick every 100 ms; every millisecond while one is waiting to land in compiled code.
  %retrying = phi i1 [ false, %entry ], [ %waiting, %visited ]
  %microseconds = select i1 %retrying, i32 1000, i32 100000
  call i32 @usleep(i32 %microseconds)
  call i32 @pthread_mutex_lock(ptr @lock)
  br label %next
next:
  %link = phi ptr [ @threads, %sleep ], [ %thread, %visit ]
  %waiting = phi i1 [ false, %sleep ], [ %any_sent, %visit ]
  %thread = load ptr, ptr %link
  %at_end = icmp eq ptr %thread, null
  br i1 %at_end, label %visited, label %visit
visit:
  %sent = call i1 @tick_if_due(ptr %thread, i1 %retrying)
  %any_sent = or i1 %waiting, %sent
  br label %next
visited:
  call i32 @pthread_mutex_unlock(ptr @lock)
  br label %sleep
}

; As in Python, an interrupt is for the main thread alone. Any other is left in peace until it is cancelled.
define internal i1 @tick_if_due(ptr %thread, i1 %retrying) {
  %call.at = getelementptr %Thread, ptr %thread, i32 0, i32 1
  %place.at = getelementptr %Thread, ptr %thread, i32 0, i32 3
  %due.at = getelementptr %Thread, ptr %thread, i32 0, i32 4
  %cancelled.at = getelementptr %Thread, ptr %thread, i32 0, i32 5
  %runs.at = getelementptr %Thread, ptr %thread, i32 0, i32 6
  %seen.at = getelementptr %Thread, ptr %thread, i32 0, i32 7
  %id.at = getelementptr %Thread, ptr %thread, i32 0, i32 9
  %call = load volatile ptr, ptr %call.at
  %cancelled = load volatile i64, ptr %cancelled.at
  %runs = load volatile i64, ptr %runs.at
  %seen = load i64, ptr %seen.at
  store i64 %runs, ptr %seen.at
  %id = load i64, ptr %id.at
  %main_thread = load i64, ptr @main_thread
  %due = load volatile i64, ptr %due.at

  %is_main = icmp eq i64 %id, %main_thread
  %same_call = icmp eq i64 %runs, %seen
  %runs_long = and i1 %is_main, %same_call
  %was_due = icmp ne i64 %due, 0
  %is_due = select i1 %retrying, i1 %was_due, i1 %runs_long
  %is_cancelled = icmp ne i64 %cancelled, 0
  %wanted = or i1 %is_due, %is_cancelled
  %in_call = icmp ne ptr %call, null
  %needs_tick = and i1 %wanted, %in_call
  br i1 %needs_tick, label %mark, label %skip
mark:
  store volatile i64 1, ptr %due.at
  %place = load volatile i64, ptr %place.at
  %in_compiled_code = icmp eq i64 %place, 0
  br i1 %in_compiled_code, label %send, label %skip  ; Otherwise `leave_runtime` will see the mark.
send:
  %tick = load i32, ptr @tick_signal
  call i32 @pthread_kill(i64 %id, i32 %tick)
  ret i1 true
skip:
  ret i1 false
}

define void @enzbench_on_tick(i32 %signal, ptr %info, ptr %context) {
  %thread = call ptr @this_thread()
  %place = call i64 @place_in_call(ptr %thread)
  %sampled = call i1 @offer_tick(ptr %thread, i64 %place, ptr %context)
  %in_compiled_code = icmp eq i64 %place, 0
  br i1 %in_compiled_code, label %whose, label %no_interrupt
whose:
  %due.at = getelementptr %Thread, ptr %thread, i32 0, i32 4
  %due = load volatile i64, ptr %due.at
  %ours = icmp ne i64 %due, 0
  br i1 %ours, label %where, label %no_interrupt
where:
  ; Inside the C library it may hold malloc's lock, so wait for a better moment. If 300 ticks in a row
  ; find it there, it is copying, sleeping or reading, and may be stopped too.
  %misses.at = getelementptr %Thread, ptr %thread, i32 0, i32 8
  %misses = load i64, ptr %misses.at
  %one_more = add i64 %misses, 1
  store i64 %one_more, ptr %misses.at
  %waited_enough = icmp ugt i64 %misses, 300
  %pc = call ptr @register(ptr %context, ptr @pc_offset)
  %lock_free = call i1 @takes_no_lock(ptr %pc)
  %may_stop = or i1 %lock_free, %waited_enough
  br i1 %may_stop, label %poll, label %done
poll:
  call ptr @enter_runtime()
  %stopped = call ptr @stopped_at(ptr %context)
  call void @look_for_interrupt(ptr %thread, ptr %stopped)
  call void @leave_runtime(ptr %thread)
  br label %done
no_interrupt:
  br i1 %sampled, label %done, label %forward
forward:
  call i1 @call_previous_handler(i32 %signal, ptr %info, ptr %context)
  br label %done
done:
  ret void
}

; Whether the code at `pc` is compiled code, which belongs to no loaded file, or a math function.
define internal i1 @takes_no_lock(ptr %pc) {
  %info = alloca [4 x ptr]
  %found = call i32 @dladdr(ptr %pc, ptr %info)
  %compiled = icmp eq i32 %found, 0
  %base.at = getelementptr ptr, ptr %info, i64 1
  %base = load ptr, ptr %base.at
  %libm = load ptr, ptr @enzbench_math_libraries
  %libmvec = load ptr, ptr getelementptr (ptr, ptr @enzbench_math_libraries, i64 1)
  %in_libm = icmp eq ptr %base, %libm
  %in_libmvec = icmp eq ptr %base, %libmvec
  %math = or i1 %in_libm, %in_libmvec
  %safe = select i1 %compiled, i1 true, i1 %math
  ret i1 %safe
}

; A tick would cut the system's own sleep short, so this one sleeps in short spells and polls between them.
define internal void @sleep_for(i64 %microseconds) {
entry:
  br label %nap
nap:
  %left = phi i64 [ %microseconds, %entry ], [ %rest, %nap ]
  %spell = call i64 @llvm.umin.i64(i64 %left, i64 50000)
  %short = trunc i64 %spell to i32
  %thread = call ptr @enter_runtime()
  call i32 @usleep(i32 %short)
  call void @leave_runtime(ptr %thread)
  %rest = sub i64 %left, %spell
  %more = icmp ne i64 %rest, 0
  br i1 %more, label %nap, label %done
done:
  ret void
}

define i32 @enzbench_c_usleep(i32 %microseconds) {
  %wide = zext i32 %microseconds to i64
  call void @sleep_for(i64 %wide)
  ret i32 0
}

define i32 @enzbench_c_sleep(i32 %seconds) {
  %wide = zext i32 %seconds to i64
  %microseconds = mul i64 %wide, 1000000
  call void @sleep_for(i64 %microseconds)
  ret i32 0
}
