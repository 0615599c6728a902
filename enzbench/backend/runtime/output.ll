; Printing. What compiled code writes to stdout or stderr goes at once to Python's `sys.stdout` or
; `sys.stderr`, and so into the cell, in order with what Python prints. Other files are C's own business.

@enzbench_print = global ptr null  ; A Python function: see output.py.

@print_arguments = private constant [8 x i8] c"sLLLLLd\00"
@as_text = private constant [5 x i8] c"text\00"
@as_float = private constant [6 x i8] c"float\00"
@as_int = private constant [4 x i8] c"int\00"
@as_array = private constant [6 x i8] c"array\00"

declare i64 @PyLong_AsLongLong(ptr)

; The Python function is told how much this call has printed, and returns the new total.
define internal void @print_in_python(ptr %kind, ptr %data, ptr %format, i64 %number, ptr %shape, double %real) {
  %thread = call ptr @enter_runtime()
  call void @set_place(ptr %thread, i64 2)
  %gil = call i32 @PyGILState_Ensure()
  %printed.at = getelementptr %Thread, ptr %thread, i32 0, i32 13
  %printed = load i64, ptr %printed.at
  %function = load ptr, ptr @enzbench_print
  %result = call ptr (ptr, ptr, ...) @PyObject_CallFunction(ptr %function, ptr @print_arguments,
      ptr %kind, i64 %printed, ptr %data, ptr %format, i64 %number, ptr %shape, double %real)
  %raised = icmp eq ptr %result, null
  br i1 %raised, label %abandon, label %done
abandon:
  call void @PyGILState_Release(i32 %gil)
  call void @fail(ptr null, i64 0, i64 0, i64 0)
  unreachable
done:
  %total = call i64 @PyLong_AsLongLong(ptr %result)
  store i64 %total, ptr %printed.at
  call void @Py_DecRef(ptr %result)
  call void @PyGILState_Release(i32 %gil)
  call void @leave_runtime(ptr %thread)
  ret void
}

define internal void @write(ptr %stream, ptr %text, i64 %bytes) {
entry:
  %piece = alloca [4096 x i8]
  %stdout = call ptr @standard_stream(i1 false)
  %stderr = call ptr @standard_stream(i1 true)
  %to_stdout = icmp eq ptr %stream, %stdout
  %to_stderr = icmp eq ptr %stream, %stderr
  %to_python = or i1 %to_stdout, %to_stderr
  %which = select i1 %to_stderr, ptr %stream, ptr null
  br i1 %to_python, label %loop, label %to_file
loop:
  ; Through a copy, so that a bad pointer faults here and not inside Python.
  %written = phi i64 [ 0, %entry ], [ %now_written, %loop ]
  %left = sub i64 %bytes, %written
  %size = call i64 @llvm.umin.i64(i64 %left, i64 4096)
  %rest = getelementptr i8, ptr %text, i64 %written
  call void @llvm.memcpy.p0.p0.i64(ptr %piece, ptr %rest, i64 %size, i1 false)
  call void @print_in_python(ptr @as_text, ptr %piece, ptr %which, i64 %size, ptr null, double 0.0)
  %now_written = add i64 %written, %size
  %more = icmp ult i64 %now_written, %bytes
  br i1 %more, label %loop, label %done
to_file:
  %thread = call ptr @enter_runtime()
  call i64 @fwrite(ptr %text, i64 1, i64 %bytes, ptr %stream)
  call void @leave_runtime(ptr %thread)
  br label %done
done:
  ret void
}

define i32 @enzbench_c_vfprintf(ptr %stream, ptr %format, ptr %arguments) {
  %text.at = alloca ptr
  %thread = call ptr @enter_runtime()
  %length = call i32 @vasprintf(ptr %text.at, ptr %format, ptr %arguments)
  call void @leave_runtime(ptr %thread)
  %failed = icmp slt i32 %length, 0
  br i1 %failed, label %done, label %write
write:
  %text = load ptr, ptr %text.at
  %bytes = zext i32 %length to i64
  call void @write(ptr %stream, ptr %text, i64 %bytes)
  call ptr @enter_runtime()
  call void @free(ptr %text)
  call void @leave_runtime(ptr %thread)
  br label %done
done:
  ret i32 %length
}

define i32 @enzbench_c_vprintf(ptr %format, ptr %arguments) {
  %stdout = call ptr @standard_stream(i1 false)
  %length = call i32 @enzbench_c_vfprintf(ptr %stdout, ptr %format, ptr %arguments)
  ret i32 %length
}

; A va_list as it is passed on: most systems pass its address, and some the one pointer that it holds.
define internal ptr @passed(ptr %list) alwaysinline {
  %by_value = load i32, ptr @va_list_is_pointer
  %is_pointer = icmp ne i32 %by_value, 0
  %pointer = load ptr, ptr %list
  %passed = select i1 %is_pointer, ptr %pointer, ptr %list
  ret ptr %passed
}

define i32 @enzbench_c_fprintf(ptr %stream, ptr %format, ...) {
  %list = alloca [4 x ptr]
  call void @llvm.va_start(ptr %list)
  %arguments = call ptr @passed(ptr %list)
  %length = call i32 @enzbench_c_vfprintf(ptr %stream, ptr %format, ptr %arguments)
  call void @llvm.va_end(ptr %list)
  ret i32 %length
}

define i32 @enzbench_c_printf(ptr %format, ...) {
  %list = alloca [4 x ptr]
  call void @llvm.va_start(ptr %list)
  %arguments = call ptr @passed(ptr %list)
  %length = call i32 @enzbench_c_vprintf(ptr %format, ptr %arguments)
  call void @llvm.va_end(ptr %list)
  ret i32 %length
}

define i64 @enzbench_c_fwrite(ptr %data, i64 %each, i64 %count, ptr %stream) {
  %bytes = mul i64 %each, %count
  call void @write(ptr %stream, ptr %data, i64 %bytes)
  ret i64 %count
}

define i32 @enzbench_c_fputs(ptr %text, ptr %stream) {
  %bytes = call i64 @strlen(ptr %text)
  call void @write(ptr %stream, ptr %text, i64 %bytes)
  ret i32 0
}

define i32 @enzbench_c_fputc(i32 %character, ptr %stream) {
  %text = alloca i8
  %byte = trunc i32 %character to i8
  store i8 %byte, ptr %text
  call void @write(ptr %stream, ptr %text, i64 1)
  %written = zext i8 %byte to i32
  ret i32 %written
}

define i32 @enzbench_c_putchar(i32 %character) {
  %stdout = call ptr @standard_stream(i1 false)
  %written = call i32 @enzbench_c_fputc(i32 %character, ptr %stdout)
  ret i32 %written
}

define i32 @enzbench_c_puts(ptr %text) {
  %stdout = call ptr @standard_stream(i1 false)
  call i32 @enzbench_c_fputs(ptr %text, ptr %stdout)
  %written = call i32 @enzbench_c_fputc(i32 10, ptr %stdout)
  ret i32 %written
}

; ---- For Python's `print`

define void @enzbench_print_float(double %value, ptr %format) {
  call void @print_in_python(ptr @as_float, ptr null, ptr %format, i64 0, ptr null, double %value)
  ret void
}

define void @enzbench_print_int(i64 %value, ptr %format) {
  call void @print_in_python(ptr @as_int, ptr null, ptr %format, i64 %value, ptr null, double 0.0)
  ret void
}

define void @enzbench_print_array(ptr %data, ptr %dtype, i64 %ndim, ptr %shape) {
  call void @print_in_python(ptr @as_array, ptr %data, ptr %dtype, i64 %ndim, ptr %shape, double 0.0)
  ret void
}
