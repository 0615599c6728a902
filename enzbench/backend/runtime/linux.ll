; What differs between systems, for Linux. Plain numbers are in system.py.

@stdout = external global ptr
@stderr = external global ptr

declare i32 @pthread_getattr_np(i64, ptr)
declare i32 @pthread_attr_getstack(ptr, ptr, ptr)
declare i32 @pthread_attr_destroy(ptr)

define internal i64 @lowest_stack_address(i64 %id) {
  %attributes = alloca [16 x i64]
  %low = alloca i64
  %size = alloca i64
  store i64 0, ptr %low
  %error = call i32 @pthread_getattr_np(i64 %id, ptr %attributes)
  %known = icmp eq i32 %error, 0
  br i1 %known, label %read, label %done
read:
  call i32 @pthread_attr_getstack(ptr %attributes, ptr %low, ptr %size)
  call i32 @pthread_attr_destroy(ptr %attributes)
  br label %done
done:
  %address = load i64, ptr %low
  ret i64 %address
}

define internal void @set_signal_stack(ptr %memory, i64 %bytes, i1 %disable) {
  %stack = alloca { ptr, i32, i64 }
  %flags = select i1 %disable, i32 2, i32 0
  %with_memory = insertvalue { ptr, i32, i64 } poison, ptr %memory, 0
  %with_flags = insertvalue { ptr, i32, i64 } %with_memory, i32 %flags, 1
  %whole = insertvalue { ptr, i32, i64 } %with_flags, i64 %bytes, 2
  store { ptr, i32, i64 } %whole, ptr %stack
  call i32 @sigaltstack(ptr %stack, ptr null)
  ret void
}

define internal ptr @registers_in(ptr %context) {
  ret ptr %context
}

define internal void @prefer_huge_pages(ptr %memory, i64 %bytes) {
  call i32 @madvise(ptr %memory, i64 %bytes, i32 14)
  ret void
}

define internal ptr @standard_stream(i1 %errors) {
  %variable = select i1 %errors, ptr @stderr, ptr @stdout
  %stream = load ptr, ptr %variable
  ret ptr %stream
}
