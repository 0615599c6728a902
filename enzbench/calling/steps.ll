; The native half of steps.py: a METH_FASTCALL function that follows a table of steps.
; A step takes the addresses of its slots, and returns whether to go on.

declare ptr @PyTuple_GetItem(ptr, i64)
declare i32 @PyTuple_SetItem(ptr, i64, ptr)
declare i64 @PyTuple_Size(ptr)
declare ptr @PyBytes_AsString(ptr)
declare double @PyFloat_AsDouble(ptr)
declare ptr @PyObject_Type(ptr)
declare i32 @PyObject_GetBuffer(ptr, ptr, i32)
declare void @PyBuffer_Release(ptr)
declare i32 @PyErr_ExceptionMatches(ptr)
declare void @PyErr_Clear()
declare i32 @PyObject_RichCompareBool(ptr, ptr, i32)
declare ptr @PyFloat_FromDouble(double)
declare i64 @PyLong_AsLongLongAndOverflow(ptr, ptr)
declare ptr @PyObject_Vectorcall(ptr, ptr, i64, ptr)
declare ptr @PyErr_Occurred()
declare void @Py_IncRef(ptr)
declare void @Py_DecRef(ptr)
declare void @enzbench_end(ptr, i1)
declare ptr @enzbench_guarded(ptr, ptr, ptr, i64, i1 zeroext)

@PyExc_Exception = external global ptr
@shortcut_name = constant [9 x i8] c"shortcut\00"

%Header = type {
  i64,  ; 0 the most arguments that it takes; they go into the first slots, over their defaults
  i64,  ; 1 how many slots there are; their first contents follow the header, and the steps follow those
  i64,  ; 2 how many steps
  i64,  ; 3 the first of the last slots, which hold references to drop
  i64,  ; 4 the slot of the result
  i64,  ; 5 the slot of the call's record
  i64,  ; 6 whether to free the heap blocks that the call leaves
  ptr,  ; 7 the Python callable for every other call
  i64,  ; 8 the fewest arguments
  i64,  ; 9 how many views of arrays it takes
  i64,  ; 10 the slot of their address
  i64   ; 11 how many steps come before the run
}
%Step = type { ptr, [6 x i64] }
; `Py_buffer`, a part of the stable ABI: buf, obj, len, itemsize, readonly, ndim, format, shape, strides,
; suboffsets, internal.
%View = type { ptr, ptr, i64, i64, i32, i32, ptr, ptr, ptr, ptr, ptr }

define ptr @enzbench_shortcut(ptr %self, ptr %args, i64 %count, ptr %keywords) {
entry:
  %bytes = call ptr @PyTuple_GetItem(ptr %self, i64 0)
  %table = call ptr @PyBytes_AsString(ptr %bytes)
  %header = load %Header, ptr %table
  %most = extractvalue %Header %header, 0
  %fewest = extractvalue %Header %header, 8
  %not_more = icmp sle i64 %count, %most
  %not_fewer = icmp sge i64 %count, %fewest
  %as_many = and i1 %not_more, %not_fewer
  %positional = icmp eq ptr %keywords, null
  %fits = and i1 %as_many, %positional
  br i1 %fits, label %try, label %fall_back

try:
  %result = call ptr @attempt(%Header %header, ptr %table, ptr %args, i64 %count)
  %stopped = icmp eq ptr %result, null
  br i1 %stopped, label %why, label %done

why:
  %error = call ptr @PyErr_Occurred()
  %declined = icmp eq ptr %error, null
  br i1 %declined, label %fall_back, label %done

done:
  ret ptr %result

fall_back:
  %general = extractvalue %Header %header, 7
  %other = call ptr @PyObject_Vectorcall(ptr %general, ptr %args, i64 %count, ptr %keywords)
  ret ptr %other
}

; The result, or null: with an exception set if the call failed, and without if a requirement did.
define internal ptr @attempt(%Header %header, ptr %table, ptr %args, i64 %arguments) {
entry:
  %size = extractvalue %Header %header, 1
  %slots = alloca i64, i64 %size
  %initial = getelementptr %Header, ptr %table, i64 1
  %slot_bytes = shl i64 %size, 3
  %argument_bytes = shl i64 %arguments, 3
  call void @llvm.memcpy.p0.p0.i64(ptr %slots, ptr %initial, i64 %slot_bytes, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %slots, ptr %args, i64 %argument_bytes, i1 false)
  %view_count = extractvalue %Header %header, 9
  %views = alloca %View, i64 %view_count
  %views.end = getelementptr %View, ptr null, i64 %view_count
  %view_bytes = ptrtoint ptr %views.end to i64
  call void @llvm.memset.p0.i64(ptr %views, i8 0, i64 %view_bytes, i1 false)
  %views.slot = extractvalue %Header %header, 10
  %views.at = getelementptr ptr, ptr %slots, i64 %views.slot
  store ptr %views, ptr %views.at
  %steps = getelementptr i64, ptr %initial, i64 %size
  %count = extractvalue %Header %header, 2
  br label %step

step:
  %i = phi i64 [ 0, %entry ], [ %i.next, %next ]
  %row = getelementptr %Step, ptr %steps, i64 %i
  %function = load ptr, ptr %row
  %a = call ptr @operand(ptr %slots, ptr %row, i64 0)
  %b = call ptr @operand(ptr %slots, ptr %row, i64 1)
  %c = call ptr @operand(ptr %slots, ptr %row, i64 2)
  %d = call ptr @operand(ptr %slots, ptr %row, i64 3)
  %e = call ptr @operand(ptr %slots, ptr %row, i64 4)
  %f = call ptr @operand(ptr %slots, ptr %row, i64 5)
  %go_on = call i1 %function(ptr %a, ptr %b, ptr %c, ptr %d, ptr %e, ptr %f)
  br i1 %go_on, label %next, label %stop

stop:
  %preparations = extractvalue %Header %header, 11
  %not_run = icmp slt i64 %i, %preparations
  call void @forget_error_if(i1 %not_run)
  br label %finish

next:
  %i.next = add i64 %i, 1
  %more = icmp slt i64 %i.next, %count
  br i1 %more, label %step, label %succeed

succeed:
  %result.slot = extractvalue %Header %header, 4
  %result.at = getelementptr ptr, ptr %slots, i64 %result.slot
  %made = load ptr, ptr %result.at
  call void @Py_IncRef(ptr %made)
  br label %finish

finish:
  %result = phi ptr [ null, %stop ], [ %made, %succeed ]
  call void @release(ptr %views, i64 %view_count)
  call void @clean_up(%Header %header, ptr %slots)
  ret ptr %result
}

define internal ptr @operand(ptr %slots, ptr %row, i64 %number) alwaysinline {
  %slot.at = getelementptr %Step, ptr %row, i64 0, i32 1, i64 %number
  %slot = load i64, ptr %slot.at
  %address = getelementptr i64, ptr %slots, i64 %slot
  ret ptr %address
}

; Before the run nothing has happened, so the general path can take over, and explain an error better.
define internal void @forget_error_if(i1 %not_run) {
entry:
  %exception = load ptr, ptr @PyExc_Exception
  %matches = call i32 @PyErr_ExceptionMatches(ptr %exception)
  %is_error = icmp ne i32 %matches, 0
  %forget = and i1 %not_run, %is_error
  br i1 %forget, label %clear, label %done

clear:
  call void @PyErr_Clear()
  br label %done

done:
  ret void
}

; Releasing a view that was never filled does nothing.
define internal void @release(ptr %views, i64 %count) {
entry:
  br label %next

next:
  %i = phi i64 [ 0, %entry ], [ %i.next, %release ]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %release, label %done

release:
  %view = getelementptr %View, ptr %views, i64 %i
  call void @PyBuffer_Release(ptr %view)
  %i.next = add i64 %i, 1
  br label %next

done:
  ret void
}

define internal void @clean_up(%Header %header, ptr %slots) {
entry:
  %size = extractvalue %Header %header, 1
  %first = extractvalue %Header %header, 3
  %record.slot = extractvalue %Header %header, 5
  %record.at = getelementptr ptr, ptr %slots, i64 %record.slot
  %record = load ptr, ptr %record.at
  %never_ran = icmp eq ptr %record, null
  br i1 %never_ran, label %next, label %end

end:
  %frees = extractvalue %Header %header, 6
  %frees_heap = trunc i64 %frees to i1
  call void @enzbench_end(ptr %record, i1 %frees_heap)
  br label %next

next:
  %i = phi i64 [ %first, %entry ], [ %first, %end ], [ %i.next, %drop ]
  %more = icmp slt i64 %i, %size
  br i1 %more, label %drop, label %done

drop:
  %object.at = getelementptr ptr, ptr %slots, i64 %i
  %object = load ptr, ptr %object.at
  call void @Py_DecRef(ptr %object)
  %i.next = add i64 %i, 1
  br label %next

done:
  ret void
}

; ---- Requirements

define i1 @step_equal(ptr %one, ptr %other, ptr, ptr, ptr, ptr) {
  %x = load i64, ptr %one
  %y = load i64, ptr %other
  %ok = icmp eq i64 %x, %y
  ret i1 %ok
}

define i1 @step_equivalent(ptr %one, ptr %other, ptr, ptr, ptr, ptr) {
  %x = load ptr, ptr %one
  %y = load ptr, ptr %other
  %answer = call i32 @PyObject_RichCompareBool(ptr %x, ptr %y, i32 2) ; Py_EQ
  %ok = icmp eq i32 %answer, 1
  ret i1 %ok
}

define i1 @step_type(ptr %object, ptr %one, ptr %other, ptr, ptr, ptr) {
  %o = load ptr, ptr %object
  %type = call ptr @PyObject_Type(ptr %o)
  call void @Py_DecRef(ptr %type)
  %x = load ptr, ptr %one
  %y = load ptr, ptr %other
  %is_one = icmp eq ptr %type, %x
  %is_other = icmp eq ptr %type, %y
  %ok = or i1 %is_one, %is_other
  ret i1 %ok
}

define i1 @step_length(ptr %tuple, ptr %expected, ptr, ptr, ptr, ptr) {
  %t = load ptr, ptr %tuple
  %length = call i64 @PyTuple_Size(ptr %t)
  %e = load i64, ptr %expected
  %ok = icmp eq i64 %length, %e
  ret i1 %ok
}

; Fills a view of an array, which must be C-contiguous, and have this alignment and rank.
define i1 @step_array(ptr %view, ptr %object, ptr %alignment, ptr %ndim, ptr %writable, ptr) {
entry:
  %v = load ptr, ptr %view
  %o = load ptr, ptr %object
  %status = call i32 @PyObject_GetBuffer(ptr %o, ptr %v, i32 56) ; PyBUF_C_CONTIGUOUS
  %filled = icmp eq i32 %status, 0
  br i1 %filled, label %compare, label %decline

compare:
  %found = load %View, ptr %v
  %data = extractvalue %View %found, 0
  %read_only = extractvalue %View %found, 4
  %rank = extractvalue %View %found, 5
  %a = load i32, ptr %alignment
  %n = load i32, ptr %ndim
  %w = load i32, ptr %writable
  %address = ptrtoint ptr %data to i32
  %low_bits = sub i32 %a, 1
  %misaligned = and i32 %address, %low_bits
  %other_rank = xor i32 %rank, %n
  %protected = and i32 %read_only, %w
  %other_layout = or i32 %misaligned, %other_rank
  %differences = or i32 %other_layout, %protected
  %ok = icmp eq i32 %differences, 0
  ret i1 %ok

decline:
  ret i1 false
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

define i1 @step_view(ptr %to, ptr %views, ptr %number, ptr, ptr, ptr) {
  %all = load ptr, ptr %views
  %k = load i64, ptr %number
  %view = getelementptr %View, ptr %all, i64 %k
  store ptr %view, ptr %to
  ret i1 true
}

; Fills a view of a new array, as plain bytes.
define i1 @step_bytes(ptr %view, ptr %object, ptr, ptr, ptr, ptr) {
  %v = load ptr, ptr %view
  %o = load ptr, ptr %object
  %status = call i32 @PyObject_GetBuffer(ptr %o, ptr %v, i32 1) ; PyBUF_WRITABLE
  %ok = icmp eq i32 %status, 0
  ret i1 %ok
}

define i1 @step_layout(ptr %view, ptr %data, ptr %bytes, ptr %lengths, ptr, ptr) {
  %v = load ptr, ptr %view
  %found = load %View, ptr %v
  %buf = extractvalue %View %found, 0
  %len = extractvalue %View %found, 2
  %shape = extractvalue %View %found, 7
  store ptr %buf, ptr %data
  store i64 %len, ptr %bytes
  store ptr %shape, ptr %lengths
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

define i1 @step_integer_to_double(ptr %to, ptr %from, ptr, ptr, ptr, ptr) {
  %x = load i64, ptr %from
  %y = sitofp i64 %x to double
  store double %y, ptr %to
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

; Fills one item of a new tuple.
define i1 @step_put(ptr %tuple, ptr %number, ptr %item, ptr, ptr, ptr) {
  %t = load ptr, ptr %tuple
  %k = load i64, ptr %number
  %object = load ptr, ptr %item
  call void @Py_IncRef(ptr %object)
  %status = call i32 @PyTuple_SetItem(ptr %t, i64 %k, ptr %object)
  %ok = icmp eq i32 %status, 0
  ret i1 %ok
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
