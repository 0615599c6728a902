; ModuleID = 'sample.d22300a78659fc70-cgu.0'
source_filename = "sample.d22300a78659fc70-cgu.0"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@alloc_f60e5e59a05efc74e752b529f773c042 = private unnamed_addr constant [10 x i8] c"sample.rs\00", align 1
@alloc_209417df514959954bacad0d24340eeb = private unnamed_addr constant <{ ptr, [16 x i8] }> <{ ptr @alloc_f60e5e59a05efc74e752b529f773c042, [16 x i8] c"\09\00\00\00\00\00\00\00\06\00\00\00\11\00\00\00" }>, align 8

; Function Attrs: nonlazybind uwtable
define noundef double @f(ptr noalias noundef nonnull readonly align 8 captures(none) %x.0, i64 noundef range(i64 0, 1152921504606846976) %x.1, i64 noundef %n) unnamed_addr #0 personality ptr @rust_eh_personality {
start:
  %_2114.not = icmp eq i64 %n, 0
  br i1 %_2114.not, label %bb7, label %bb6.preheader

bb6.preheader:                                    ; preds = %start
  %0 = add i64 %n, -1
  %.not.not = icmp ugt i64 %x.1, %0
  br i1 %.not.not, label %bb6.preheader34, label %panic

bb6.preheader34:                                  ; preds = %bb6.preheader
  %xtraiter = and i64 %n, 3
  %1 = icmp ult i64 %n, 4
  br i1 %1, label %bb6.epil.preheader, label %bb6.preheader34.new

bb6.preheader34.new:                              ; preds = %bb6.preheader34
  %unroll_iter = and i64 %n, -4
  br label %bb6

bb7:                                              ; preds = %start
  %2 = icmp eq i64 %x.1, 0
  br i1 %2, label %"_ZN4core3ptr47drop_in_place$LT$alloc..vec..Vec$LT$f64$GT$$GT$17h31e43839a4cef47cE.exit9", label %_RNvXs_NtCslNYArtu3iFV_5alloc5allocNtB4_6GlobalNtNtCsgEmfK2I1SDS_4core5alloc9Allocator8allocate.exit.i.i.i

_RNvXs_NtCslNYArtu3iFV_5alloc5allocNtB4_6GlobalNtNtCsgEmfK2I1SDS_4core5alloc9Allocator8allocate.exit.i.i.i.loopexit.unr-lcssa: ; preds = %bb6
  %lcmp.mod.not = icmp eq i64 %xtraiter, 0
  br i1 %lcmp.mod.not, label %_RNvXs_NtCslNYArtu3iFV_5alloc5allocNtB4_6GlobalNtNtCsgEmfK2I1SDS_4core5alloc9Allocator8allocate.exit.i.i.i, label %bb6.epil.preheader

bb6.epil.preheader:                               ; preds = %_RNvXs_NtCslNYArtu3iFV_5alloc5allocNtB4_6GlobalNtNtCsgEmfK2I1SDS_4core5alloc9Allocator8allocate.exit.i.i.i.loopexit.unr-lcssa, %bb6.preheader34
  %sum.sroa.0.017.epil.init = phi double [ 0.000000e+00, %bb6.preheader34 ], [ %41, %_RNvXs_NtCslNYArtu3iFV_5alloc5allocNtB4_6GlobalNtNtCsgEmfK2I1SDS_4core5alloc9Allocator8allocate.exit.i.i.i.loopexit.unr-lcssa ]
  %last.sroa.0.016.epil.init = phi double [ 1.000000e+00, %bb6.preheader34 ], [ %_9.3, %_RNvXs_NtCslNYArtu3iFV_5alloc5allocNtB4_6GlobalNtNtCsgEmfK2I1SDS_4core5alloc9Allocator8allocate.exit.i.i.i.loopexit.unr-lcssa ]
  %iter.sroa.0.015.epil.init = phi i64 [ 0, %bb6.preheader34 ], [ %37, %_RNvXs_NtCslNYArtu3iFV_5alloc5allocNtB4_6GlobalNtNtCsgEmfK2I1SDS_4core5alloc9Allocator8allocate.exit.i.i.i.loopexit.unr-lcssa ]
  %lcmp.mod36 = icmp ne i64 %xtraiter, 0
  tail call void @llvm.assume(i1 %lcmp.mod36)
  br label %bb6.epil

bb6.epil:                                         ; preds = %bb6.epil, %bb6.epil.preheader
  %sum.sroa.0.017.epil = phi double [ %6, %bb6.epil ], [ %sum.sroa.0.017.epil.init, %bb6.epil.preheader ]
  %last.sroa.0.016.epil = phi double [ %_9.epil, %bb6.epil ], [ %last.sroa.0.016.epil.init, %bb6.epil.preheader ]
  %iter.sroa.0.015.epil = phi i64 [ %3, %bb6.epil ], [ %iter.sroa.0.015.epil.init, %bb6.epil.preheader ]
  %epil.iter = phi i64 [ %epil.iter.next, %bb6.epil ], [ 0, %bb6.epil.preheader ]
  %3 = add nuw nsw i64 %iter.sroa.0.015.epil, 1
  %4 = getelementptr inbounds nuw double, ptr %x.0, i64 %iter.sroa.0.015.epil
  %_9.epil = load double, ptr %4, align 8, !noundef !3
  %_8.epil = fmul double %last.sroa.0.016.epil, %_9.epil
  %5 = tail call double @llvm.sin.f64(double %_8.epil)
  %6 = fadd double %sum.sroa.0.017.epil, %5
  %epil.iter.next = add i64 %epil.iter, 1
  %epil.iter.cmp.not = icmp eq i64 %epil.iter.next, %xtraiter
  br i1 %epil.iter.cmp.not, label %_RNvXs_NtCslNYArtu3iFV_5alloc5allocNtB4_6GlobalNtNtCsgEmfK2I1SDS_4core5alloc9Allocator8allocate.exit.i.i.i, label %bb6.epil, !llvm.loop !4

_RNvXs_NtCslNYArtu3iFV_5alloc5allocNtB4_6GlobalNtNtCsgEmfK2I1SDS_4core5alloc9Allocator8allocate.exit.i.i.i: ; preds = %_RNvXs_NtCslNYArtu3iFV_5alloc5allocNtB4_6GlobalNtNtCsgEmfK2I1SDS_4core5alloc9Allocator8allocate.exit.i.i.i.loopexit.unr-lcssa, %bb6.epil, %bb7
  %sum.sroa.0.0.lcssa21 = phi double [ 0.000000e+00, %bb7 ], [ %41, %_RNvXs_NtCslNYArtu3iFV_5alloc5allocNtB4_6GlobalNtNtCsgEmfK2I1SDS_4core5alloc9Allocator8allocate.exit.i.i.i.loopexit.unr-lcssa ], [ %6, %bb6.epil ]
  %_29.idx23 = shl nuw nsw i64 %x.1, 3
; call __rustc::__rust_no_alloc_shim_is_unstable_v2
  tail call void @_RNvCsfLfy6EI15iL_7___rustc35___rust_no_alloc_shim_is_unstable_v2() #9, !noalias !6
; call __rustc::__rust_alloc
  %7 = tail call noundef align 8 ptr @_RNvCsfLfy6EI15iL_7___rustc12___rust_alloc(i64 noundef range(i64 0, 9223372036854775801) %_29.idx23, i64 noundef 8) #9, !noalias !6
  %8 = icmp eq ptr %7, null
  br i1 %8, label %bb3.i.i, label %bb27.i.i.i.i.i.i.preheader

bb27.i.i.i.i.i.i.preheader:                       ; preds = %_RNvXs_NtCslNYArtu3iFV_5alloc5allocNtB4_6GlobalNtNtCsgEmfK2I1SDS_4core5alloc9Allocator8allocate.exit.i.i.i
  %9 = add nsw i64 %x.1, -1
  %xtraiter37 = and i64 %x.1, 3
  %10 = icmp ult i64 %9, 3
  br i1 %10, label %bb27.i.i.i.i.i.i.epil.preheader, label %bb27.i.i.i.i.i.i.preheader.new

bb27.i.i.i.i.i.i.preheader.new:                   ; preds = %bb27.i.i.i.i.i.i.preheader
  %unroll_iter41 = and i64 %x.1, 1152921504606846972
  br label %bb27.i.i.i.i.i.i

bb3.i.i:                                          ; preds = %_RNvXs_NtCslNYArtu3iFV_5alloc5allocNtB4_6GlobalNtNtCsgEmfK2I1SDS_4core5alloc9Allocator8allocate.exit.i.i.i
; call alloc::raw_vec::handle_error
  tail call void @_RNvNtCslNYArtu3iFV_5alloc7raw_vec12handle_error(i64 noundef 8, i64 %_29.idx23) #10, !noalias !11
  unreachable

bb27.i.i.i.i.i.i:                                 ; preds = %bb27.i.i.i.i.i.i, %bb27.i.i.i.i.i.i.preheader.new
  %11 = phi i64 [ 0, %bb27.i.i.i.i.i.i.preheader.new ], [ %15, %bb27.i.i.i.i.i.i ]
  %niter42 = phi i64 [ 0, %bb27.i.i.i.i.i.i.preheader.new ], [ %niter42.next.3, %bb27.i.i.i.i.i.i ]
  %_45.i.i.i.i.i.i = getelementptr inbounds nuw double, ptr %x.0, i64 %11
  tail call void @llvm.experimental.noalias.scope.decl(metadata !12)
  %_3.i.i.i.i.i.i.i.i = load double, ptr %_45.i.i.i.i.i.i, align 8, !alias.scope !15, !noalias !18, !noundef !3
  %_0.i.i.i.i.i.i.i.i = fmul double %_3.i.i.i.i.i.i.i.i, %_3.i.i.i.i.i.i.i.i
  %_3.i.i.i.i.i.i.i.i.i = getelementptr inbounds nuw double, ptr %7, i64 %11
  store double %_0.i.i.i.i.i.i.i.i, ptr %_3.i.i.i.i.i.i.i.i.i, align 8, !noalias !30
  %12 = or disjoint i64 %11, 1
  %_45.i.i.i.i.i.i.1 = getelementptr inbounds nuw double, ptr %x.0, i64 %12
  tail call void @llvm.experimental.noalias.scope.decl(metadata !35)
  %_3.i.i.i.i.i.i.i.i.1 = load double, ptr %_45.i.i.i.i.i.i.1, align 8, !alias.scope !37, !noalias !18, !noundef !3
  %_0.i.i.i.i.i.i.i.i.1 = fmul double %_3.i.i.i.i.i.i.i.i.1, %_3.i.i.i.i.i.i.i.i.1
  %_3.i.i.i.i.i.i.i.i.i.1 = getelementptr inbounds nuw double, ptr %7, i64 %12
  store double %_0.i.i.i.i.i.i.i.i.1, ptr %_3.i.i.i.i.i.i.i.i.i.1, align 8, !noalias !38
  %13 = or disjoint i64 %11, 2
  %_45.i.i.i.i.i.i.2 = getelementptr inbounds nuw double, ptr %x.0, i64 %13
  tail call void @llvm.experimental.noalias.scope.decl(metadata !39)
  %_3.i.i.i.i.i.i.i.i.2 = load double, ptr %_45.i.i.i.i.i.i.2, align 8, !alias.scope !41, !noalias !18, !noundef !3
  %_0.i.i.i.i.i.i.i.i.2 = fmul double %_3.i.i.i.i.i.i.i.i.2, %_3.i.i.i.i.i.i.i.i.2
  %_3.i.i.i.i.i.i.i.i.i.2 = getelementptr inbounds nuw double, ptr %7, i64 %13
  store double %_0.i.i.i.i.i.i.i.i.2, ptr %_3.i.i.i.i.i.i.i.i.i.2, align 8, !noalias !42
  %14 = or disjoint i64 %11, 3
  %_45.i.i.i.i.i.i.3 = getelementptr inbounds nuw double, ptr %x.0, i64 %14
  tail call void @llvm.experimental.noalias.scope.decl(metadata !43)
  %_3.i.i.i.i.i.i.i.i.3 = load double, ptr %_45.i.i.i.i.i.i.3, align 8, !alias.scope !45, !noalias !18, !noundef !3
  %_0.i.i.i.i.i.i.i.i.3 = fmul double %_3.i.i.i.i.i.i.i.i.3, %_3.i.i.i.i.i.i.i.i.3
  %_3.i.i.i.i.i.i.i.i.i.3 = getelementptr inbounds nuw double, ptr %7, i64 %14
  store double %_0.i.i.i.i.i.i.i.i.3, ptr %_3.i.i.i.i.i.i.i.i.i.3, align 8, !noalias !46
  %15 = add nuw nsw i64 %11, 4
  %niter42.next.3 = add i64 %niter42, 4
  %niter42.ncmp.3 = icmp eq i64 %niter42.next.3, %unroll_iter41
  br i1 %niter42.ncmp.3, label %bb8.i.preheader.unr-lcssa, label %bb27.i.i.i.i.i.i

bb8.i.preheader.unr-lcssa:                        ; preds = %bb27.i.i.i.i.i.i
  %lcmp.mod39.not = icmp eq i64 %xtraiter37, 0
  br i1 %lcmp.mod39.not, label %bb8.i.preheader, label %bb27.i.i.i.i.i.i.epil.preheader

bb27.i.i.i.i.i.i.epil.preheader:                  ; preds = %bb8.i.preheader.unr-lcssa, %bb27.i.i.i.i.i.i.preheader
  %.epil.init = phi i64 [ 0, %bb27.i.i.i.i.i.i.preheader ], [ %15, %bb8.i.preheader.unr-lcssa ]
  %lcmp.mod40 = icmp ne i64 %xtraiter37, 0
  tail call void @llvm.assume(i1 %lcmp.mod40)
  br label %bb27.i.i.i.i.i.i.epil

bb27.i.i.i.i.i.i.epil:                            ; preds = %bb27.i.i.i.i.i.i.epil, %bb27.i.i.i.i.i.i.epil.preheader
  %16 = phi i64 [ %17, %bb27.i.i.i.i.i.i.epil ], [ %.epil.init, %bb27.i.i.i.i.i.i.epil.preheader ]
  %epil.iter38 = phi i64 [ %epil.iter38.next, %bb27.i.i.i.i.i.i.epil ], [ 0, %bb27.i.i.i.i.i.i.epil.preheader ]
  %_45.i.i.i.i.i.i.epil = getelementptr inbounds nuw double, ptr %x.0, i64 %16
  tail call void @llvm.experimental.noalias.scope.decl(metadata !12)
  %_3.i.i.i.i.i.i.i.i.epil = load double, ptr %_45.i.i.i.i.i.i.epil, align 8, !alias.scope !15, !noalias !18, !noundef !3
  %_0.i.i.i.i.i.i.i.i.epil = fmul double %_3.i.i.i.i.i.i.i.i.epil, %_3.i.i.i.i.i.i.i.i.epil
  %_3.i.i.i.i.i.i.i.i.i.epil = getelementptr inbounds nuw double, ptr %7, i64 %16
  store double %_0.i.i.i.i.i.i.i.i.epil, ptr %_3.i.i.i.i.i.i.i.i.i.epil, align 8, !noalias !30
  %17 = add nuw nsw i64 %16, 1
  %epil.iter38.next = add i64 %epil.iter38, 1
  %epil.iter38.cmp.not = icmp eq i64 %epil.iter38.next, %xtraiter37
  br i1 %epil.iter38.cmp.not, label %bb8.i.preheader, label %bb27.i.i.i.i.i.i.epil, !llvm.loop !47

bb8.i.preheader:                                  ; preds = %bb27.i.i.i.i.i.i.epil, %bb8.i.preheader.unr-lcssa
  %xtraiter43 = and i64 %x.1, 7
  %18 = icmp ult i64 %9, 7
  br i1 %18, label %bb8.i.epil.preheader, label %bb8.i.preheader.new

bb8.i.preheader.new:                              ; preds = %bb8.i.preheader
  %unroll_iter48 = and i64 %x.1, 1152921504606846968
  br label %bb8.i

bb8.i:                                            ; preds = %bb8.i, %bb8.i.preheader.new
  %i.sroa.0.0.i = phi i64 [ 0, %bb8.i.preheader.new ], [ %_27.i.7, %bb8.i ]
  %acc.sroa.0.0.i = phi double [ -0.000000e+00, %bb8.i.preheader.new ], [ %_0.i.i.7, %bb8.i ]
  %niter49 = phi i64 [ 0, %bb8.i.preheader.new ], [ %niter49.next.7, %bb8.i ]
  %_45.i = getelementptr inbounds nuw double, ptr %7, i64 %i.sroa.0.0.i
  %_4.i.i = load double, ptr %_45.i, align 8, !alias.scope !48, !noundef !3
  %_0.i.i = fadd double %acc.sroa.0.0.i, %_4.i.i
  %19 = getelementptr inbounds nuw double, ptr %7, i64 %i.sroa.0.0.i
  %_45.i.1 = getelementptr inbounds nuw i8, ptr %19, i64 8
  %_4.i.i.1 = load double, ptr %_45.i.1, align 8, !alias.scope !48, !noundef !3
  %_0.i.i.1 = fadd double %_0.i.i, %_4.i.i.1
  %20 = getelementptr inbounds nuw double, ptr %7, i64 %i.sroa.0.0.i
  %_45.i.2 = getelementptr inbounds nuw i8, ptr %20, i64 16
  %_4.i.i.2 = load double, ptr %_45.i.2, align 8, !alias.scope !48, !noundef !3
  %_0.i.i.2 = fadd double %_0.i.i.1, %_4.i.i.2
  %21 = getelementptr inbounds nuw double, ptr %7, i64 %i.sroa.0.0.i
  %_45.i.3 = getelementptr inbounds nuw i8, ptr %21, i64 24
  %_4.i.i.3 = load double, ptr %_45.i.3, align 8, !alias.scope !48, !noundef !3
  %_0.i.i.3 = fadd double %_0.i.i.2, %_4.i.i.3
  %22 = getelementptr inbounds nuw double, ptr %7, i64 %i.sroa.0.0.i
  %_45.i.4 = getelementptr inbounds nuw i8, ptr %22, i64 32
  %_4.i.i.4 = load double, ptr %_45.i.4, align 8, !alias.scope !48, !noundef !3
  %_0.i.i.4 = fadd double %_0.i.i.3, %_4.i.i.4
  %23 = getelementptr inbounds nuw double, ptr %7, i64 %i.sroa.0.0.i
  %_45.i.5 = getelementptr inbounds nuw i8, ptr %23, i64 40
  %_4.i.i.5 = load double, ptr %_45.i.5, align 8, !alias.scope !48, !noundef !3
  %_0.i.i.5 = fadd double %_0.i.i.4, %_4.i.i.5
  %24 = getelementptr inbounds nuw double, ptr %7, i64 %i.sroa.0.0.i
  %_45.i.6 = getelementptr inbounds nuw i8, ptr %24, i64 48
  %_4.i.i.6 = load double, ptr %_45.i.6, align 8, !alias.scope !48, !noundef !3
  %_0.i.i.6 = fadd double %_0.i.i.5, %_4.i.i.6
  %25 = getelementptr inbounds nuw double, ptr %7, i64 %i.sroa.0.0.i
  %_45.i.7 = getelementptr inbounds nuw i8, ptr %25, i64 56
  %_4.i.i.7 = load double, ptr %_45.i.7, align 8, !alias.scope !48, !noundef !3
  %_0.i.i.7 = fadd double %_0.i.i.6, %_4.i.i.7
  %_27.i.7 = add nuw nsw i64 %i.sroa.0.0.i, 8
  %niter49.next.7 = add i64 %niter49, 8
  %niter49.ncmp.7 = icmp eq i64 %niter49.next.7, %unroll_iter48
  br i1 %niter49.ncmp.7, label %bb2.i.i.i2.i6.unr-lcssa, label %bb8.i

bb6:                                              ; preds = %bb6, %bb6.preheader34.new
  %sum.sroa.0.017 = phi double [ 0.000000e+00, %bb6.preheader34.new ], [ %41, %bb6 ]
  %last.sroa.0.016 = phi double [ 1.000000e+00, %bb6.preheader34.new ], [ %_9.3, %bb6 ]
  %iter.sroa.0.015 = phi i64 [ 0, %bb6.preheader34.new ], [ %37, %bb6 ]
  %niter = phi i64 [ 0, %bb6.preheader34.new ], [ %niter.next.3, %bb6 ]
  %26 = getelementptr inbounds nuw double, ptr %x.0, i64 %iter.sroa.0.015
  %_9 = load double, ptr %26, align 8, !noundef !3
  %_8 = fmul double %last.sroa.0.016, %_9
  %27 = tail call double @llvm.sin.f64(double %_8)
  %28 = fadd double %sum.sroa.0.017, %27
  %29 = getelementptr inbounds nuw double, ptr %x.0, i64 %iter.sroa.0.015
  %30 = getelementptr inbounds nuw i8, ptr %29, i64 8
  %_9.1 = load double, ptr %30, align 8, !noundef !3
  %_8.1 = fmul double %_9, %_9.1
  %31 = tail call double @llvm.sin.f64(double %_8.1)
  %32 = fadd double %28, %31
  %33 = getelementptr inbounds nuw double, ptr %x.0, i64 %iter.sroa.0.015
  %34 = getelementptr inbounds nuw i8, ptr %33, i64 16
  %_9.2 = load double, ptr %34, align 8, !noundef !3
  %_8.2 = fmul double %_9.1, %_9.2
  %35 = tail call double @llvm.sin.f64(double %_8.2)
  %36 = fadd double %32, %35
  %37 = add nuw nsw i64 %iter.sroa.0.015, 4
  %38 = getelementptr inbounds nuw double, ptr %x.0, i64 %iter.sroa.0.015
  %39 = getelementptr inbounds nuw i8, ptr %38, i64 24
  %_9.3 = load double, ptr %39, align 8, !noundef !3
  %_8.3 = fmul double %_9.2, %_9.3
  %40 = tail call double @llvm.sin.f64(double %_8.3)
  %41 = fadd double %36, %40
  %niter.next.3 = add i64 %niter, 4
  %niter.ncmp.3 = icmp eq i64 %niter.next.3, %unroll_iter
  br i1 %niter.ncmp.3, label %_RNvXs_NtCslNYArtu3iFV_5alloc5allocNtB4_6GlobalNtNtCsgEmfK2I1SDS_4core5alloc9Allocator8allocate.exit.i.i.i.loopexit.unr-lcssa, label %bb6

bb2.i.i.i2.i6.unr-lcssa:                          ; preds = %bb8.i
  %lcmp.mod45.not = icmp eq i64 %xtraiter43, 0
  br i1 %lcmp.mod45.not, label %bb2.i.i.i2.i6, label %bb8.i.epil.preheader

bb8.i.epil.preheader:                             ; preds = %bb2.i.i.i2.i6.unr-lcssa, %bb8.i.preheader
  %i.sroa.0.0.i.epil.init = phi i64 [ 0, %bb8.i.preheader ], [ %_27.i.7, %bb2.i.i.i2.i6.unr-lcssa ]
  %acc.sroa.0.0.i.epil.init = phi double [ -0.000000e+00, %bb8.i.preheader ], [ %_0.i.i.7, %bb2.i.i.i2.i6.unr-lcssa ]
  %lcmp.mod47 = icmp ne i64 %xtraiter43, 0
  tail call void @llvm.assume(i1 %lcmp.mod47)
  br label %bb8.i.epil

bb8.i.epil:                                       ; preds = %bb8.i.epil, %bb8.i.epil.preheader
  %i.sroa.0.0.i.epil = phi i64 [ %_27.i.epil, %bb8.i.epil ], [ %i.sroa.0.0.i.epil.init, %bb8.i.epil.preheader ]
  %acc.sroa.0.0.i.epil = phi double [ %_0.i.i.epil, %bb8.i.epil ], [ %acc.sroa.0.0.i.epil.init, %bb8.i.epil.preheader ]
  %epil.iter44 = phi i64 [ %epil.iter44.next, %bb8.i.epil ], [ 0, %bb8.i.epil.preheader ]
  %_45.i.epil = getelementptr inbounds nuw double, ptr %7, i64 %i.sroa.0.0.i.epil
  %_4.i.i.epil = load double, ptr %_45.i.epil, align 8, !alias.scope !48, !noundef !3
  %_0.i.i.epil = fadd double %acc.sroa.0.0.i.epil, %_4.i.i.epil
  %_27.i.epil = add nuw nsw i64 %i.sroa.0.0.i.epil, 1
  %epil.iter44.next = add i64 %epil.iter44, 1
  %epil.iter44.cmp.not = icmp eq i64 %epil.iter44.next, %xtraiter43
  br i1 %epil.iter44.cmp.not, label %bb2.i.i.i2.i6, label %bb8.i.epil, !llvm.loop !51

bb2.i.i.i2.i6:                                    ; preds = %bb8.i.epil, %bb2.i.i.i2.i6.unr-lcssa
  %_0.i.i.lcssa = phi double [ %_0.i.i.7, %bb2.i.i.i2.i6.unr-lcssa ], [ %_0.i.i.epil, %bb8.i.epil ]
  %alloc_size.i.i.i.i3.i7 = shl nuw nsw i64 %x.1, 3
; call __rustc::__rust_dealloc
  tail call void @_RNvCsfLfy6EI15iL_7___rustc14___rust_dealloc(ptr noundef nonnull %7, i64 noundef %alloc_size.i.i.i.i3.i7, i64 noundef range(i64 1, -9223372036854775807) 8) #9, !noalias !52
  br label %"_ZN4core3ptr47drop_in_place$LT$alloc..vec..Vec$LT$f64$GT$$GT$17h31e43839a4cef47cE.exit9"

"_ZN4core3ptr47drop_in_place$LT$alloc..vec..Vec$LT$f64$GT$$GT$17h31e43839a4cef47cE.exit9": ; preds = %bb7, %bb2.i.i.i2.i6
  %_0.sroa.0.0.i32 = phi double [ %_0.i.i.lcssa, %bb2.i.i.i2.i6 ], [ -0.000000e+00, %bb7 ]
  %sum.sroa.0.0.lcssa222631 = phi double [ %sum.sroa.0.0.lcssa21, %bb2.i.i.i2.i6 ], [ 0.000000e+00, %bb7 ]
  %_16 = uitofp nneg i64 %n to double
  %_15 = fdiv double %sum.sroa.0.0.lcssa222631, %_16
  %_18 = fneg double %_0.sroa.0.0.i32
  %42 = tail call double @llvm.exp.f64(double %_18)
  %_0 = fadd double %_15, %42
  ret double %_0

panic:                                            ; preds = %bb6.preheader
; call core::panicking::panic_bounds_check
  tail call void @_RNvNtCsgEmfK2I1SDS_4core9panicking18panic_bounds_check(i64 noundef %x.1, i64 noundef %x.1, ptr noalias noundef readonly align 8 captures(address, read_provenance) dereferenceable(24) @alloc_209417df514959954bacad0d24340eeb) #11
  unreachable
}

; __rustc::__rust_dealloc
; Function Attrs: nounwind nonlazybind allockind("free") uwtable
declare void @_RNvCsfLfy6EI15iL_7___rustc14___rust_dealloc(ptr allocptr noundef captures(address), i64 noundef, i64 noundef range(i64 1, -9223372036854775807)) unnamed_addr #1

; __rustc::__rust_no_alloc_shim_is_unstable_v2
; Function Attrs: nounwind nonlazybind uwtable
declare void @_RNvCsfLfy6EI15iL_7___rustc35___rust_no_alloc_shim_is_unstable_v2() unnamed_addr #2

; __rustc::__rust_alloc
; Function Attrs: nounwind nonlazybind allockind("alloc,uninitialized,aligned") allocsize(0) uwtable
declare noalias noundef ptr @_RNvCsfLfy6EI15iL_7___rustc12___rust_alloc(i64 noundef, i64 allocalign noundef range(i64 1, -9223372036854775807)) unnamed_addr #3

; Function Attrs: nounwind nonlazybind uwtable
declare noundef range(i32 0, 10) i32 @rust_eh_personality(i32 noundef, i32 noundef, i64 noundef, ptr noundef, ptr noundef) unnamed_addr #2

; alloc::raw_vec::handle_error
; Function Attrs: cold minsize noreturn nonlazybind optsize uwtable
declare void @_RNvNtCslNYArtu3iFV_5alloc7raw_vec12handle_error(i64 noundef range(i64 0, -9223372036854775807), i64) unnamed_addr #4

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.exp.f64(double) #5

; core::panicking::panic_bounds_check
; Function Attrs: cold minsize noinline noreturn nonlazybind optsize uwtable
declare void @_RNvNtCsgEmfK2I1SDS_4core9panicking18panic_bounds_check(i64 noundef, i64 noundef, ptr noalias noundef readonly align 8 captures(address, read_provenance) dereferenceable(24)) unnamed_addr #6

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.sin.f64(double) #5

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @llvm.experimental.noalias.scope.decl(metadata) #7

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write)
declare void @llvm.assume(i1 noundef) #8

attributes #0 = { nonlazybind uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #1 = { nounwind nonlazybind allockind("free") uwtable "alloc-family"="__rust_alloc" "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #2 = { nounwind nonlazybind uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #3 = { nounwind nonlazybind allockind("alloc,uninitialized,aligned") allocsize(0) uwtable "alloc-family"="__rust_alloc" "alloc-variant-zeroed"="_RNvCsfLfy6EI15iL_7___rustc19___rust_alloc_zeroed" "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #4 = { cold minsize noreturn nonlazybind optsize uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #5 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #6 = { cold minsize noinline noreturn nonlazybind optsize uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #7 = { nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite) }
attributes #8 = { nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write) }
attributes #9 = { nounwind }
attributes #10 = { noreturn }
attributes #11 = { noinline noreturn }

!llvm.module.flags = !{!0, !1}
!llvm.ident = !{!2}

!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{i32 2, !"RtLibUseGOT", i32 1}
!2 = !{!"rustc version 1.95.0 (59807616e 2026-04-14)"}
!3 = !{}
!4 = distinct !{!4, !5}
!5 = !{!"llvm.loop.unroll.disable"}
!6 = !{!7, !9}
!7 = distinct !{!7, !8, !"_ZN5alloc7raw_vec20RawVecInner$LT$A$GT$15try_allocate_in17h5ebff8655d037bb9E: %_0"}
!8 = distinct !{!8, !"_ZN5alloc7raw_vec20RawVecInner$LT$A$GT$15try_allocate_in17h5ebff8655d037bb9E"}
!9 = distinct !{!9, !10, !"_ZN111_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$alloc..vec..spec_from_iter_nested..SpecFromIterNested$LT$T$C$I$GT$$GT$9from_iter17h17c09413d40f3eefE: %_0"}
!10 = distinct !{!10, !"_ZN111_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$alloc..vec..spec_from_iter_nested..SpecFromIterNested$LT$T$C$I$GT$$GT$9from_iter17h17c09413d40f3eefE"}
!11 = !{!9}
!12 = !{!13}
!13 = distinct !{!13, !14, !"_ZN4core4iter8adapters3map8map_fold28_$u7b$$u7b$closure$u7d$$u7d$17h7de0921561104adbE: %elt"}
!14 = distinct !{!14, !"_ZN4core4iter8adapters3map8map_fold28_$u7b$$u7b$closure$u7d$$u7d$17h7de0921561104adbE"}
!15 = !{!16, !13}
!16 = distinct !{!16, !17, !"_ZN6sample1f28_$u7b$$u7b$closure$u7d$$u7d$17h6e1359ed49cac853E: %v"}
!17 = distinct !{!17, !"_ZN6sample1f28_$u7b$$u7b$closure$u7d$$u7d$17h6e1359ed49cac853E"}
!18 = !{!19, !20, !22, !24, !26, !28, !9}
!19 = distinct !{!19, !14, !"_ZN4core4iter8adapters3map8map_fold28_$u7b$$u7b$closure$u7d$$u7d$17h7de0921561104adbE: %_1"}
!20 = distinct !{!20, !21, !"_ZN91_$LT$core..slice..iter..Iter$LT$T$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4fold17he9652b133095f23bE: %f"}
!21 = distinct !{!21, !"_ZN91_$LT$core..slice..iter..Iter$LT$T$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4fold17he9652b133095f23bE"}
!22 = distinct !{!22, !23, !"_ZN102_$LT$core..iter..adapters..map..Map$LT$I$C$F$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4fold17h84a71d1022197b8dE: %g"}
!23 = distinct !{!23, !"_ZN102_$LT$core..iter..adapters..map..Map$LT$I$C$F$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4fold17h84a71d1022197b8dE"}
!24 = distinct !{!24, !25, !"_ZN4core4iter6traits8iterator8Iterator8for_each17hd408c93f0b58b792E: %f"}
!25 = distinct !{!25, !"_ZN4core4iter6traits8iterator8Iterator8for_each17hd408c93f0b58b792E"}
!26 = distinct !{!26, !27, !"_ZN5alloc3vec16Vec$LT$T$C$A$GT$14extend_trusted17hdfea93a4ad0a04ecE: %self"}
!27 = distinct !{!27, !"_ZN5alloc3vec16Vec$LT$T$C$A$GT$14extend_trusted17hdfea93a4ad0a04ecE"}
!28 = distinct !{!28, !29, !"_ZN97_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$alloc..vec..spec_extend..SpecExtend$LT$T$C$I$GT$$GT$11spec_extend17h422e882535eb8717E: %self"}
!29 = distinct !{!29, !"_ZN97_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$alloc..vec..spec_extend..SpecExtend$LT$T$C$I$GT$$GT$11spec_extend17h422e882535eb8717E"}
!30 = !{!31, !33, !19, !13, !20, !22, !24, !26, !28, !9}
!31 = distinct !{!31, !32, !"_ZN5alloc3vec16Vec$LT$T$C$A$GT$14extend_trusted28_$u7b$$u7b$closure$u7d$$u7d$17h68f69df4a4bdc6f2E: %_1"}
!32 = distinct !{!32, !"_ZN5alloc3vec16Vec$LT$T$C$A$GT$14extend_trusted28_$u7b$$u7b$closure$u7d$$u7d$17h68f69df4a4bdc6f2E"}
!33 = distinct !{!33, !34, !"_ZN4core4iter6traits8iterator8Iterator8for_each4call28_$u7b$$u7b$closure$u7d$$u7d$17h6ac09069bd331d26E: %_1"}
!34 = distinct !{!34, !"_ZN4core4iter6traits8iterator8Iterator8for_each4call28_$u7b$$u7b$closure$u7d$$u7d$17h6ac09069bd331d26E"}
!35 = !{!36}
!36 = distinct !{!36, !14, !"_ZN4core4iter8adapters3map8map_fold28_$u7b$$u7b$closure$u7d$$u7d$17h7de0921561104adbE: %elt:It1"}
!37 = !{!16, !36}
!38 = !{!31, !33, !19, !36, !20, !22, !24, !26, !28, !9}
!39 = !{!40}
!40 = distinct !{!40, !14, !"_ZN4core4iter8adapters3map8map_fold28_$u7b$$u7b$closure$u7d$$u7d$17h7de0921561104adbE: %elt:It2"}
!41 = !{!16, !40}
!42 = !{!31, !33, !19, !40, !20, !22, !24, !26, !28, !9}
!43 = !{!44}
!44 = distinct !{!44, !14, !"_ZN4core4iter8adapters3map8map_fold28_$u7b$$u7b$closure$u7d$$u7d$17h7de0921561104adbE: %elt:It3"}
!45 = !{!16, !44}
!46 = !{!31, !33, !19, !44, !20, !22, !24, !26, !28, !9}
!47 = distinct !{!47, !5}
!48 = !{!49}
!49 = distinct !{!49, !50, !"_ZN69_$LT$f64$u20$as$u20$core..iter..traits..accum..Sum$LT$$RF$f64$GT$$GT$3sum28_$u7b$$u7b$closure$u7d$$u7d$17hb371b06f16293b4aE: %b"}
!50 = distinct !{!50, !"_ZN69_$LT$f64$u20$as$u20$core..iter..traits..accum..Sum$LT$$RF$f64$GT$$GT$3sum28_$u7b$$u7b$closure$u7d$$u7d$17hb371b06f16293b4aE"}
!51 = distinct !{!51, !5}
!52 = !{!53, !55, !57, !59}
!53 = distinct !{!53, !54, !"_ZN5alloc7raw_vec20RawVecInner$LT$A$GT$10deallocate17h2ab955cc8fc092b7E: %self"}
!54 = distinct !{!54, !"_ZN5alloc7raw_vec20RawVecInner$LT$A$GT$10deallocate17h2ab955cc8fc092b7E"}
!55 = distinct !{!55, !56, !"_ZN77_$LT$alloc..raw_vec..RawVec$LT$T$C$A$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h5363e88e53aa1c66E: %self"}
!56 = distinct !{!56, !"_ZN77_$LT$alloc..raw_vec..RawVec$LT$T$C$A$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h5363e88e53aa1c66E"}
!57 = distinct !{!57, !58, !"_ZN4core3ptr54drop_in_place$LT$alloc..raw_vec..RawVec$LT$f64$GT$$GT$17h0b166930284977cfE: %_1"}
!58 = distinct !{!58, !"_ZN4core3ptr54drop_in_place$LT$alloc..raw_vec..RawVec$LT$f64$GT$$GT$17h0b166930284977cfE"}
!59 = distinct !{!59, !60, !"_ZN4core3ptr47drop_in_place$LT$alloc..vec..Vec$LT$f64$GT$$GT$17h31e43839a4cef47cE: %_1"}
!60 = distinct !{!60, !"_ZN4core3ptr47drop_in_place$LT$alloc..vec..Vec$LT$f64$GT$$GT$17h31e43839a4cef47cE"}
