; The native half of steps.py: a METH_FASTCALL function that follows a table of steps.
; A step takes the addresses of its slots, and returns whether to go on.

declare ptr @PyTuple_GetItem(ptr, i64)
declare ptr @PyBytes_AsString(ptr)
declare double @PyFloat_AsDouble(ptr)
declare ptr @PyFloat_FromDouble(double)
declare i64 @PyLong_AsLongLongAndOverflow(ptr, ptr)
declare ptr @PyObject_Vectorcall(ptr, ptr, i64, ptr)
declare ptr @PyErr_Occurred()
declare i32 @PyErr_ExceptionMatches(ptr)
declare void @PyErr_Clear()
declare ptr @enzbench_guarded(ptr, ptr, ptr, i64, i1 zeroext)

@PyExc_Exception = external global ptr
@shortcut_name = constant [9 x i8] c"shortcut\00"

%Header = type {
  i64,  ; 0 the fewest arguments that it takes
  i64,  ; 1 the most; they go into the first slots, over their defaults
  i64,  ; 2 how many slots there are; their first contents follow the header, and the steps follow those
  i64,  ; 3 the slot of the result, which stays null unless every step succeeds
  i64,  ; 4 the number of the step that runs the entry
  i64,  ; 5 the number of the first of the last steps, which release things whatever has happened
  i64,  ; 6 how many steps there are
  ptr   ; 7 the Python callable for every other call
}
%Step = type { ptr, [6 x i64] }

define ptr @enzbench_shortcut(ptr %self, ptr %args, i64 %count, ptr %keywords) {
entry:
  %bytes = call ptr @PyTuple_GetItem(ptr %self, i64 0)
  %table = call ptr @PyBytes_AsString(ptr %bytes)
  %header = load %Header, ptr %table
  %fewest = extractvalue %Header %header, 0
  %most = extractvalue %Header %header, 1
  %not_more = icmp sle i64 %count, %most
  %not_fewer = icmp sge i64 %count, %fewest
  %as_many = and i1 %not_more, %not_fewer
  %positional = icmp eq ptr %keywords, null
  %fits = and i1 %as_many, %positional
  br i1 %fits, label %try, label %fall_back

try:
  %size = extractvalue %Header %header, 2
  %slots = alloca i64, i64 %size
  %initial = getelementptr %Header, ptr %table, i64 1
  %slot_bytes = shl i64 %size, 3
  %argument_bytes = shl i64 %count, 3
  call void @llvm.memcpy.p0.p0.i64(ptr %slots, ptr %initial, i64 %slot_bytes, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %slots, ptr %args, i64 %argument_bytes, i1 false)
  %steps = getelementptr i64, ptr %initial, i64 %size
  %run = extractvalue %Header %header, 4
  %releases = extractvalue %Header %header, 5
  %end = extractvalue %Header %header, 6
  %reached = call i64 @follow(ptr %steps, ptr %slots, i64 0, i64 %releases)
  call i64 @follow(ptr %steps, ptr %slots, i64 %releases, i64 %end)
  %declined = icmp slt i64 %reached, %run
  br i1 %declined, label %why, label %done

; Nothing has happened yet, so the general path can take over, and explain any error better.
why:
  %error = call ptr @PyErr_Occurred()
  %quietly = icmp eq ptr %error, null
  br i1 %quietly, label %fall_back, label %raised

raised:
  %exception = load ptr, ptr @PyExc_Exception
  %matches = call i32 @PyErr_ExceptionMatches(ptr %exception)
  %is_interrupt = icmp eq i32 %matches, 0
  br i1 %is_interrupt, label %done, label %forget

forget:
  call void @PyErr_Clear()
  br label %fall_back

fall_back:
  %general = extractvalue %Header %header, 7
  %other = call ptr @PyObject_Vectorcall(ptr %general, ptr %args, i64 %count, ptr %keywords)
  ret ptr %other

done:
  %result.slot = extractvalue %Header %header, 3
  %result.at = getelementptr ptr, ptr %slots, i64 %result.slot
  %result = load ptr, ptr %result.at
  ret ptr %result
}

; Returns the number of the step that stopped, or `end`.
define internal i64 @follow(ptr %steps, ptr %slots, i64 %start, i64 %end) {
entry:
  br label %next

next:
  %i = phi i64 [ %start, %entry ], [ %i.next, %step ]
  %more = icmp slt i64 %i, %end
  br i1 %more, label %step, label %done

step:
  %row = getelementptr %Step, ptr %steps, i64 %i
  %function = load ptr, ptr %row
  %a = call ptr @operand(ptr %slots, ptr %row, i64 0)
  %b = call ptr @operand(ptr %slots, ptr %row, i64 1)
  %c = call ptr @operand(ptr %slots, ptr %row, i64 2)
  %d = call ptr @operand(ptr %slots, ptr %row, i64 3)
  %e = call ptr @operand(ptr %slots, ptr %row, i64 4)
  %f = call ptr @operand(ptr %slots, ptr %row, i64 5)
  %go_on = call i1 %function(ptr %a, ptr %b, ptr %c, ptr %d, ptr %e, ptr %f)
  %i.next = add i64 %i, 1
  br i1 %go_on, label %next, label %done

done:
  ret i64 %i
}

define internal ptr @operand(ptr %slots, ptr %row, i64 %number) alwaysinline {
  %slot.at = getelementptr %Step, ptr %row, i64 0, i32 1, i64 %number
  %slot = load i64, ptr %slot.at
  %address = getelementptr i64, ptr %slots, i64 %slot
  ret ptr %address
}

; ---- Requirements

; Whether the bits of `value` under `mask` are one of two.
define i1 @step_either(ptr %value, ptr %one, ptr %other, ptr %mask, ptr, ptr) {
  %word = load i64, ptr %value
  %m = load i64, ptr %mask
  %v = and i64 %word, %m
  %x = load i64, ptr %one
  %y = load i64, ptr %other
  %is_one = icmp eq i64 %v, %x
  %is_other = icmp eq i64 %v, %y
  %ok = or i1 %is_one, %is_other
  ret i1 %ok
}

; Whether start <= value < stop.
define i1 @step_within(ptr %value, ptr %start, ptr %stop, ptr, ptr, ptr) {
  %v = load i64, ptr %value
  %low = load i64, ptr %start
  %high = load i64, ptr %stop
  %above = icmp sge i64 %v, %low
  %below = icmp slt i64 %v, %high
  %ok = and i1 %above, %below
  ret i1 %ok
}

; Whether a C function of at most three words returns the `expected` int.
define i1 @step_expect(ptr %expected, ptr %callee, ptr %first, ptr %second, ptr %third, ptr) {
  %function = load ptr, ptr %callee
  %x = load i64, ptr %first
  %y = load i64, ptr %second
  %z = load i64, ptr %third
  %result = call i32 %function(i64 %x, i64 %y, i64 %z)
  %e = load i32, ptr %expected
  %ok = icmp eq i32 %result, %e
  ret i1 %ok
}

define i1 @step_apart(ptr %start, ptr %bytes, ptr %other_start, ptr %other_bytes, ptr, ptr) {
  %a = load i64, ptr %start
  %m = load i64, ptr %bytes
  %b = load i64, ptr %other_start
  %n = load i64, ptr %other_bytes
  %a.end = add i64 %a, %m
  %b.end = add i64 %b, %n
  %before = icmp ule i64 %a.end, %b
  %after = icmp ule i64 %b.end, %a
  %ok = or i1 %before, %after
  ret i1 %ok
}

; Reads a Python int, which must lie between `low` and `high`.
define i1 @step_integer(ptr %to, ptr %object, ptr %low, ptr %high, ptr, ptr) {
  %overflow.at = alloca i32
  %o = load ptr, ptr %object
  %value = call i64 @PyLong_AsLongLongAndOverflow(ptr %o, ptr %overflow.at)
  store i64 %value, ptr %to
  %overflow = load i32, ptr %overflow.at
  %l = load i64, ptr %low
  %h = load i64, ptr %high
  %small = icmp eq i32 %overflow, 0
  %above = icmp sge i64 %value, %l
  %below = icmp sle i64 %value, %h
  %within = and i1 %above, %below
  %ok = and i1 %small, %within
  ret i1 %ok
}

; ---- Moving and converting

define i1 @step_double(ptr %to, ptr %object, ptr, ptr, ptr, ptr) {
  %o = load ptr, ptr %object
  %value = call double @PyFloat_AsDouble(ptr %o)
  store double %value, ptr %to
  ret i1 true
}

define i1 @step_load(ptr %to, ptr %base, ptr %offset, ptr, ptr, ptr) {
  %b = load ptr, ptr %base
  %o = load i64, ptr %offset
  %at = getelementptr i8, ptr %b, i64 %o
  %word = load i64, ptr %at
  store i64 %word, ptr %to
  ret i1 true
}

define i1 @step_address(ptr %to, ptr %slot, ptr, ptr, ptr, ptr) {
  store ptr %slot, ptr %to
  ret i1 true
}

define i1 @step_multiply_add(ptr %to, ptr %left, ptr %right, ptr %addend, ptr, ptr) {
  %x = load i64, ptr %left
  %y = load i64, ptr %right
  %z = load i64, ptr %addend
  %product = mul i64 %x, %y
  %sum = add i64 %product, %z
  store i64 %sum, ptr %to
  ret i1 true
}

; Fills `to` from a shadow, or with zeros if that is the primal itself, which marks a constant.
define i1 @step_copy_shadow(ptr %to, ptr %shadow, ptr %primal, ptr %bytes, ptr, ptr) {
  %t = load ptr, ptr %to
  %s = load ptr, ptr %shadow
  %p = load ptr, ptr %primal
  %n = load i64, ptr %bytes
  %constant = icmp eq ptr %s, %p
  %copied = select i1 %constant, i64 0, i64 %n
  %zeroed = sub i64 %n, %copied
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %s, i64 %copied, i1 false)
  call void @llvm.memset.p0.i64(ptr %t, i8 0, i64 %zeroed, i1 false)
  ret i1 true
}

; Sign-extends an integer that has `spare` unused high bits.
define i1 @step_extend(ptr %to, ptr %from, ptr %spare, ptr, ptr, ptr) {
  %x = load i64, ptr %from
  %bits = load i64, ptr %spare
  %high = shl i64 %x, %bits
  %extended = ashr i64 %high, %bits
  store i64 %extended, ptr %to
  ret i1 true
}

define i1 @step_narrow(ptr %to, ptr %from, ptr, ptr, ptr, ptr) {
  %x = load double, ptr %from
  %y = fptrunc double %x to float
  store float %y, ptr %to
  ret i1 true
}

define i1 @step_widen(ptr %to, ptr %from, ptr, ptr, ptr, ptr) {
  %x = load float, ptr %from
  %y = fpext float %x to double
  store double %y, ptr %to
  ret i1 true
}

; ---- Calling

define i1 @step_float(ptr %to, ptr %from, ptr, ptr, ptr, ptr) {
  %x = load double, ptr %from
  %object = call ptr @PyFloat_FromDouble(double %x)
  store ptr %object, ptr %to
  %ok = icmp ne ptr %object, null
  ret i1 %ok
}

; Calls a C function of at most four words, which stops the attempt by returning null.
define i1 @step_call(ptr %to, ptr %callee, ptr %first, ptr %second, ptr %third, ptr %fourth) {
  %function = load ptr, ptr %callee
  %w = load i64, ptr %first
  %x = load i64, ptr %second
  %y = load i64, ptr %third
  %z = load i64, ptr %fourth
  %result = call ptr %function(i64 %w, i64 %x, i64 %y, i64 %z)
  store ptr %result, ptr %to
  %ok = icmp ne ptr %result, null
  ret i1 %ok
}

; Calls a C function that gives something back, unless the steps stopped before they took it.
define i1 @step_release(ptr %callee, ptr %taken, ptr %second, ptr, ptr, ptr) {
entry:
  %x = load i64, ptr %taken
  %never = icmp eq i64 %x, 0
  br i1 %never, label %done, label %release

release:
  %function = load ptr, ptr %callee
  %y = load i64, ptr %second
  call void %function(i64 %x, i64 %y)
  br label %done

done:
  ret i1 true
}

define i1 @step_run(ptr %to, ptr %thunk, ptr %frame, ptr %extents, ptr %count, ptr %release) {
  %body = load ptr, ptr %thunk
  %n = load i64, ptr %count
  %word = load i64, ptr %release
  %release_gil = trunc i64 %word to i1
  %record = call ptr @enzbench_guarded(ptr %body, ptr %frame, ptr %extents, i64 %n, i1 zeroext %release_gil)
  store ptr %record, ptr %to
  %ok = icmp ne ptr %record, null
  ret i1 %ok
}
