; The one way into compiled code, and the one way out when it fails.
;
;   call = enzbench_begin()
;   enzbench_declare(call, start, bytes)        for each buffer that is passed
;   if enzbench_run(call, body, data, ...):     false: the call has ended, and a Python exception is set
;       enzbench_end(call, ...)                 now, or when a pullback is collected
;
; The signal handlers are installed once, so a call makes no system call.

@enzbench_explain_failure = global ptr null  ; A Python function: see faults.py.
@enzbench_previous_handlers = global [32 x ptr] zeroinitializer

@explain_arguments = private constant [8 x i8] c"sLLLLLL\00"
@raised = private constant [7 x i8] c"raised\00"
@signalled = private constant [10 x i8] c"signalled\00"
@aborted = private constant [8 x i8] c"aborted\00"
@exited = private constant [7 x i8] c"exited\00"

define ptr @enzbench_begin() {
  %call = call ptr @malloc(i64 ptrtoint (ptr getelementptr (%Call, ptr null, i64 1) to i64))
  store %Call zeroinitializer, ptr %call
  %blocks = getelementptr %Call, ptr %call, i32 0, i32 4
  call void @empty_list(ptr %blocks)
  %chunks = getelementptr %Call, ptr %call, i32 0, i32 5
  call void @empty_list(ptr %chunks)
  call void @empty_arena(ptr %call)
  ret ptr %call
}

; The call that this thread is running. It is constant for as long as any compiled function is.
define ptr @enzbench_call() {
  %thread = call ptr @this_thread()
  %call.at = getelementptr %Thread, ptr %thread, i32 0, i32 1
  %call = load ptr, ptr %call.at
  ret ptr %call
}

; Runs `body(data)`. Calls may nest, as when a Python signal handler calls a compiled function.
define i1 @enzbench_run(ptr %call, ptr %body, ptr %data, i1 %release_gil) {
entry:
  %thread = call ptr @enzbench_thread()
  %state.at = getelementptr %Thread, ptr %thread, i32 0, i32 1
  %outer = load { ptr, ptr, i64 }, ptr %state.at  ; call, landing, place
  %thread_census.at = getelementptr %Thread, ptr %thread, i32 0, i32 12
  %thread_census = load ptr, ptr %thread_census.at
  %outer_call = extractvalue { ptr, ptr, i64 } %outer, 0
  %is_outermost = icmp eq ptr %outer_call, null
  %census = select i1 %is_outermost, ptr %thread_census, ptr null
  %census.at = getelementptr %Call, ptr %call, i32 0, i32 3
  store ptr %census, ptr %census.at
  br i1 %release_gil, label %release, label %run
release:
  %released = call ptr @PyEval_SaveThread()
  br label %run
run:
  %interpreter = phi ptr [ null, %entry ], [ %released, %release ]
  %succeeded = call i1 @attempt(ptr %thread, ptr %call, ptr %body, ptr %data)
  store volatile { ptr, ptr, i64 } %outer, ptr %state.at
  br i1 %release_gil, label %acquire, label %finish
acquire:
  call void @PyEval_RestoreThread(ptr %interpreter)
  br label %finish
finish:
  br i1 %succeeded, label %success, label %failure
success:
  %counting = icmp ne ptr %census, null
  br i1 %counting, label %count, label %done
count:
  call void @settle(ptr %call)
  store ptr null, ptr %census.at  ; The call may outlive it.
  br label %done
done:
  ret i1 true
failure:
  call void @set_exception(ptr %thread, ptr %call)
  call void @free_everything(ptr %call)
  call void @delete_call(ptr %call)
  ret i1 false
}

define internal i1 @attempt(ptr %thread, ptr %call, ptr %body, ptr %data) noinline {
  %landing = alloca [64 x i64], align 16
  %jumped = call i32 @_setjmp(ptr %landing)  ; Unlike setjmp, it never saves the signal mask.
  %failed = icmp ne i32 %jumped, 0
  br i1 %failed, label %failure, label %start
start:
  %call.at = getelementptr %Thread, ptr %thread, i32 0, i32 1
  %landing.at = getelementptr %Thread, ptr %thread, i32 0, i32 2
  %due.at = getelementptr %Thread, ptr %thread, i32 0, i32 4
  %cancelled.at = getelementptr %Thread, ptr %thread, i32 0, i32 5
  %runs.at = getelementptr %Thread, ptr %thread, i32 0, i32 6
  %printed.at = getelementptr %Thread, ptr %thread, i32 0, i32 13
  %runs = load i64, ptr %runs.at
  %one_more = add i64 %runs, 1
  store i64 %one_more, ptr %runs.at
  store i64 0, ptr %printed.at
  %cancelled = load volatile i64, ptr %cancelled.at
  store volatile i64 %cancelled, ptr %due.at
  store volatile ptr %landing, ptr %landing.at
  store volatile ptr %call, ptr %call.at
  call void @leave_runtime(ptr %thread)
  call void %body(ptr %data)
  call void @set_place(ptr %thread, i64 2)
  ret i1 true
failure:
  ret i1 false
}

; With `free_heap` false, blocks from malloc outlive the call, as C expects.
define void @enzbench_end(ptr %call, i1 %free_heap) {
  %blocks = getelementptr %Call, ptr %call, i32 0, i32 4
  %chunks = getelementptr %Call, ptr %call, i32 0, i32 5
  %no_blocks = call i1 @is_empty(ptr %blocks)
  %no_chunks = call i1 @is_empty(ptr %chunks)
  %holds_nothing = and i1 %no_blocks, %no_chunks
  br i1 %holds_nothing, label %done, label %clean_up
clean_up:
  call i32 @pthread_mutex_lock(ptr @lock)
  br i1 %free_heap, label %free_all, label %keep_blocks
free_all:
  call void @free_list(ptr %blocks)
  call void @free_list(ptr %chunks)
  br label %trim
keep_blocks:
  %bottom = getelementptr %Call, ptr %call, i64 1
  call void @pop_notes(ptr %call, ptr %bottom)
  call void @unlink(ptr %blocks)
  br label %trim
trim:
  call void @trim(i64 268435456)  ; Up to 256 MB stay mapped, so that the next call takes no page faults.
  call i32 @pthread_mutex_unlock(ptr @lock)
  br label %done
done:
  call void @delete_call(ptr %call)
  ret void
}

define internal void @free_everything(ptr %call) {
  %blocks = getelementptr %Call, ptr %call, i32 0, i32 4
  %chunks = getelementptr %Call, ptr %call, i32 0, i32 5
  call i32 @pthread_mutex_lock(ptr @lock)
  call void @free_list(ptr %blocks)
  call void @free_list(ptr %chunks)
  call void @trim(i64 16777216)
  call i32 @pthread_mutex_unlock(ptr @lock)
  ret void
}

define internal void @delete_call(ptr %call) {
  %extents.at = getelementptr %Call, ptr %call, i32 0, i32 7
  %extents = load ptr, ptr %extents.at
  call void @free(ptr %extents)
  call void @free(ptr %call)
  ret void
}

; ---- Failing

define internal void @record_failure(ptr %thread, ptr %kind, i64 %a, i64 %b, i64 %c) {
  call void @set_place(ptr %thread, i64 3)
  %failure = getelementptr %Thread, ptr %thread, i32 0, i32 14
  call void @llvm.memset.p0.i64(ptr %failure, i8 0, i64 352, i1 false)
  %a.at = getelementptr %Failure, ptr %failure, i32 0, i32 1, i32 0
  %b.at = getelementptr %Failure, ptr %failure, i32 0, i32 1, i32 1
  %c.at = getelementptr %Failure, ptr %failure, i32 0, i32 1, i32 2
  store ptr %kind, ptr %failure
  store i64 %a, ptr %a.at
  store i64 %b, ptr %b.at
  store i64 %c, ptr %c.at
  ret void
}

define internal void @land(ptr %thread) noreturn {
  %landing.at = getelementptr %Thread, ptr %thread, i32 0, i32 2
  %landing = load ptr, ptr %landing.at
  call void @_longjmp(ptr %landing, i32 1)
  unreachable
}

; `kind` names a function of faults.py, which takes the three details.
define internal void @fail(ptr %kind, i64 %a, i64 %b, i64 %c) noreturn noinline {
  call void @fail_at(ptr null, ptr %kind, i64 %a, i64 %b, i64 %c)
  unreachable
}

; `innermost` heads the trace. It is null, unless a signal stopped the code: then see `stopped_at`.
define internal void @fail_at(ptr %innermost, ptr %kind, i64 %a, i64 %b, i64 %c) noreturn noinline {
  %thread = call ptr @this_thread()
  call void @record_failure(ptr %thread, ptr %kind, i64 %a, i64 %b, i64 %c)
  %trace = getelementptr %Thread, ptr %thread, i32 0, i32 14, i32 2
  store ptr %innermost, ptr %trace
  %callers = getelementptr ptr, ptr %trace, i64 1
  call i32 @backtrace(ptr %callers, i32 39)
  call void @land(ptr %thread)
  unreachable
}

define void @enzbench_raise(i64 %site, i64 %a, i64 %b) noreturn {
  call void @fail(ptr @raised, i64 %site, i64 %a, i64 %b)
  unreachable
}

define void @enzbench_c_abort() noreturn {
  call void @fail(ptr @aborted, i64 0, i64 0, i64 0)
  unreachable
}

define void @enzbench_c_exit(i32 %status) noreturn {
  %wide = sext i32 %status to i64
  call void @fail(ptr @exited, i64 %wide, i64 0, i64 0)
  unreachable
}

define internal void @set_exception(ptr %thread, ptr %call) {
entry:
  %failure = getelementptr %Thread, ptr %thread, i32 0, i32 14
  %recorded = load ptr, ptr %failure
  %from_python = icmp eq ptr %recorded, null
  br i1 %from_python, label %which, label %explain
which:
  %keyboard = load ptr, ptr @PyExc_KeyboardInterrupt
  %matches = call i32 @PyErr_ExceptionMatches(ptr %keyboard)
  %is_interrupt = icmp ne i32 %matches, 0
  br i1 %is_interrupt, label %replace, label %done
replace:
  call void @PyErr_Clear()
  br label %explain
explain:
  %kind = phi ptr [ %recorded, %entry ], [ @interrupt, %replace ]
  %details.at = getelementptr %Failure, ptr %failure, i32 0, i32 1
  %details = load [3 x i64], ptr %details.at
  %a = extractvalue [3 x i64] %details, 0
  %b = extractvalue [3 x i64] %details, 1
  %c = extractvalue [3 x i64] %details, 2
  %trace = getelementptr %Failure, ptr %failure, i32 0, i32 2
  %function = load ptr, ptr @enzbench_explain_failure
  %exception = call ptr (ptr, ptr, ...) @PyObject_CallFunction(
      ptr %function, ptr @explain_arguments, ptr %kind, i64 %a, i64 %b, i64 %c, ptr %trace, ptr %call,
      ptr @enzbench_take_stock)
  %itself_raised = icmp eq ptr %exception, null
  br i1 %itself_raised, label %done, label %set
set:
  %type = call ptr @PyObject_Type(ptr %exception)
  call void @PyErr_SetObject(ptr %type, ptr %exception)
  call void @Py_DecRef(ptr %type)
  call void @Py_DecRef(ptr %exception)
  br label %done
done:
  ret void
}

; ---- Signals

; The thread's `place`, counting one that is in no call as being in Python.
define internal i64 @place_in_call(ptr %thread) {
  %unknown = icmp eq ptr %thread, null
  br i1 %unknown, label %outside, label %known
known:
  %call.at = getelementptr %Thread, ptr %thread, i32 0, i32 1
  %place.at = getelementptr %Thread, ptr %thread, i32 0, i32 3
  %call = load volatile ptr, ptr %call.at
  %place = load volatile i64, ptr %place.at
  %idle = icmp eq ptr %call, null
  %result = select i1 %idle, i64 2, i64 %place
  ret i64 %result
outside:
  ret i64 2
}

define internal ptr @register(ptr %context, ptr %which) {
  %registers = call ptr @registers_in(ptr %context)
  %offset = load i32, ptr %which
  %value.at = getelementptr i8, ptr %registers, i32 %offset
  %value = load ptr, ptr %value.at
  ret ptr %value
}

; One byte into the instruction that a signal stopped, since a trace's addresses point past their instructions.
define internal ptr @stopped_at(ptr %context) {
  %pc = call ptr @register(ptr %context, ptr @pc_offset)
  %after_pc = getelementptr i8, ptr %pc, i64 1
  ret ptr %after_pc
}

define internal i1 @call_previous_handler(i32 %signal, ptr %info, ptr %context) {
  %handler.at = getelementptr ptr, ptr @enzbench_previous_handlers, i32 %signal
  %handler = load ptr, ptr %handler.at
  %is_function = icmp ugt ptr %handler, inttoptr (i64 1 to ptr)  ; Neither SIG_DFL nor SIG_IGN.
  br i1 %is_function, label %forward, label %done
forward:
  call void %handler(i32 %signal, ptr %info, ptr %context)
  br label %done
done:
  ret i1 %is_function
}

define void @enzbench_on_fault(i32 %signal, ptr %info, ptr %context) {
  %thread = call ptr @this_thread()
  %place = call i64 @place_in_call(ptr %thread)
  switch i64 %place, label %ours [ i64 2, label %not_ours
                                   i64 3, label %give_up_tracing ]
ours:
  %address_offset = load i32, ptr @address_offset
  %address.at = getelementptr i8, ptr %info, i32 %address_offset
  %address = load i64, ptr %address.at
  %sp = call ptr @register(ptr %context, ptr @sp_offset)
  %top = ptrtoint ptr %sp to i64
  %stack_low.at = getelementptr %Thread, ptr %thread, i32 0, i32 10
  %stack_low = load i64, ptr %stack_low.at
  %left = sub i64 %top, %stack_low
  %is_low = icmp slt i64 %left, 32768
  ; A signal that another handler passed on with `raise` has no positive code, and comes from its stack.
  %code.at = getelementptr i32, ptr %info, i64 2
  %code = load i32, ptr %code.at
  %is_first_hand = icmp sgt i32 %code, 0
  %overflowed = and i1 %is_low, %is_first_hand
  %kind = select i1 %overflowed, ptr @stack_overflow, ptr @signalled
  %number = zext i32 %signal to i64
  %pc = call ptr @register(ptr %context, ptr @pc_offset)
  %pc.bits = ptrtoint ptr %pc to i64
  call void @record_failure(ptr %thread, ptr %kind, i64 %number, i64 %address, i64 %pc.bits)

  ; After a call through a wild pointer nothing can be unwound, but the return address is at hand.
  %trace = getelementptr %Thread, ptr %thread, i32 0, i32 14, i32 2
  %last.at = getelementptr ptr, ptr %trace, i64 39
  %rest = getelementptr ptr, ptr %trace, i64 1
  %after_pc = call ptr @stopped_at(ptr %context)
  store volatile ptr %after_pc, ptr %trace
  %caller = call ptr @return_address(ptr %context)
  store volatile ptr %caller, ptr %last.at
  call i32 @backtrace(ptr %rest, i32 38)
  br label %give_up_tracing
give_up_tracing:
  call void @land(ptr %thread)
  unreachable
not_ours:
  %handled = call i1 @call_previous_handler(i32 %signal, ptr %info, ptr %context)
  br i1 %handled, label %done, label %default
default:
  call ptr @signal(i32 %signal, ptr null)
  call i32 @raise(i32 %signal)
  br label %done
done:
  ret void
}

; Where a function that has only just been called would return to.
define internal ptr @return_address(ptr %context) {
  %link_offset = load i32, ptr @link_offset
  %has_link_register = icmp ne i32 %link_offset, 0
  br i1 %has_link_register, label %in_register, label %on_stack
in_register:
  %link = call ptr @register(ptr %context, ptr @link_offset)
  ret ptr %link
on_stack:
  %sp = call ptr @register(ptr %context, ptr @sp_offset)
  %pushed = load volatile ptr, ptr %sp
  ret ptr %pushed
}
