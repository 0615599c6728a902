; What differs between systems, for macOS. Plain numbers are in system.py.

@__stdoutp = external global ptr
@__stderrp = external global ptr

declare i64 @pthread_get_stackaddr_np(i64)
declare i64 @pthread_get_stacksize_np(i64)

define internal i64 @lowest_stack_address(i64 %id) {
  %high = call i64 @pthread_get_stackaddr_np(i64 %id)
  %size = call i64 @pthread_get_stacksize_np(i64 %id)
  %low = sub i64 %high, %size
  ret i64 %low
}

define internal void @set_signal_stack(ptr %memory, i64 %bytes, i1 %disable) {
  %stack = alloca { ptr, i64, i32 }
  %flags = select i1 %disable, i32 4, i32 0
  %with_memory = insertvalue { ptr, i64, i32 } poison, ptr %memory, 0
  %with_bytes = insertvalue { ptr, i64, i32 } %with_memory, i64 %bytes, 1
  %whole = insertvalue { ptr, i64, i32 } %with_bytes, i32 %flags, 2
  store { ptr, i64, i32 } %whole, ptr %stack
  call i32 @sigaltstack(ptr %stack, ptr null)
  ret void
}

define internal ptr @registers_in(ptr %context) {
  %registers.at = getelementptr i8, ptr %context, i64 48
  %registers = load ptr, ptr %registers.at
  ret ptr %registers
}

define internal void @prefer_huge_pages(ptr %memory, i64 %bytes) {
  ret void
}

define internal ptr @standard_stream(i1 %errors) {
  %variable = select i1 %errors, ptr @__stderrp, ptr @__stdoutp
  %stream = load ptr, ptr %variable
  ret ptr %stream
}
