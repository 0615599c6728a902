; ModuleID = 'smooth'
source_filename = "/project/src/runtime/force_include_types.cpp"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64--linux-gnu"

%struct.halide_filter_argument_t = type { ptr, i32, i32, %struct.halide_type_t, ptr, ptr, ptr, ptr, ptr }
%struct.halide_type_t = type { i8, i8, i16 }
%struct.halide_filter_metadata_t = type { i32, i32, ptr, ptr, ptr }

@0 = private constant [4 x ptr] zeroinitializer
@str = private constant [6 x i8] c"image\00", align 32
@str.4 = private constant [5 x i8] c"gain\00", align 32
@1 = private constant [4 x ptr] zeroinitializer
@str.5 = private constant [7 x i8] c"smooth\00", align 32
@2 = private constant [3 x %struct.halide_filter_argument_t] [%struct.halide_filter_argument_t { ptr @str, i32 1, i32 2, %struct.halide_type_t { i8 2, i8 64, i16 1 }, ptr null, ptr null, ptr null, ptr null, ptr @0 }, %struct.halide_filter_argument_t { ptr @str.4, i32 0, i32 0, %struct.halide_type_t { i8 2, i8 64, i16 1 }, ptr null, ptr null, ptr null, ptr null, ptr null }, %struct.halide_filter_argument_t { ptr @str.5, i32 2, i32 2, %struct.halide_type_t { i8 2, i8 64, i16 1 }, ptr null, ptr null, ptr null, ptr null, ptr @1 }]
@str.6 = private constant [40 x i8] c"x86-64-linux-no_bounds_query-no_runtime\00", align 32
@smooth_metadata_storage = private constant %struct.halide_filter_metadata_t { i32 1, i32 3, ptr @2, ptr @str.6, ptr @str.5 }
@str.7 = private constant [19 x i8] c"Input buffer image\00", align 32
@str.8 = private constant [21 x i8] c"Output buffer smooth\00", align 32
@str.9 = private constant [15 x i8] c"image.stride.0\00", align 32
@str.10 = private constant [2 x i8] c"1\00", align 32
@str.11 = private constant [16 x i8] c"smooth.stride.0\00", align 32

; Function Attrs: mustprogress nounwind
declare i32 @halide_do_par_for(ptr noundef, ptr noundef, i32 noundef, i32 noundef, ptr noundef) local_unnamed_addr #0

; Function Attrs: mustprogress nounwind
declare i32 @halide_error_access_out_of_bounds(ptr noundef, ptr noundef, i32 noundef, i32 noundef, i32 noundef, i32 noundef, i32 noundef) local_unnamed_addr #0

; Function Attrs: mustprogress nounwind
declare i32 @halide_error_bad_dimensions(ptr noundef, ptr noundef, i32 noundef, i32 noundef) local_unnamed_addr #0

; Function Attrs: mustprogress nounwind
declare i32 @halide_error_bad_type(ptr noundef, ptr noundef, i32 noundef, i32 noundef) local_unnamed_addr #0

; Function Attrs: mustprogress nounwind
declare i32 @halide_error_buffer_allocation_too_large(ptr noundef, ptr noundef, i64 noundef, i64 noundef) local_unnamed_addr #0

; Function Attrs: mustprogress nounwind
declare i32 @halide_error_buffer_argument_is_null(ptr noundef, ptr noundef) local_unnamed_addr #0

; Function Attrs: mustprogress nounwind
declare i32 @halide_error_buffer_extents_negative(ptr noundef, ptr noundef, i32 noundef, i32 noundef) local_unnamed_addr #0

; Function Attrs: mustprogress nounwind
declare i32 @halide_error_buffer_extents_too_large(ptr noundef, ptr noundef, i64 noundef, i64 noundef) local_unnamed_addr #0

; Function Attrs: mustprogress nounwind
declare i32 @halide_error_constraint_violated(ptr noundef, ptr noundef, i32 noundef, ptr noundef, i32 noundef) local_unnamed_addr #0

; Function Attrs: mustprogress nounwind
declare i32 @halide_error_device_dirty_with_no_device_support(ptr noundef, ptr noundef) local_unnamed_addr #0

; Function Attrs: mustprogress nounwind
declare i32 @halide_error_host_is_null(ptr noundef, ptr noundef) local_unnamed_addr #0

; Function Attrs: mustprogress nofree norecurse nosync nounwind memory(readwrite, inaccessiblemem: none)
define noundef i32 @smooth_par_for_smooth_s0_y_y(ptr readnone captures(none) %__user_context, i32 %smooth.s0.y.y, ptr readonly captures(none) %closure_arg) #1 {
entry:
  %image = load ptr, ptr %closure_arg, align 8
  %0 = getelementptr inbounds nuw i8, ptr %closure_arg, i64 8
  %smooth = load ptr, ptr %0, align 8
  %1 = getelementptr inbounds nuw i8, ptr %closure_arg, i64 16
  %gain = load double, ptr %1, align 8
  %2 = getelementptr inbounds nuw i8, ptr %closure_arg, i64 24
  %image.stride.1 = load i32, ptr %2, align 4
  %3 = getelementptr inbounds nuw i8, ptr %closure_arg, i64 28
  %smooth.extent.1 = load i32, ptr %3, align 4
  %4 = getelementptr inbounds nuw i8, ptr %closure_arg, i64 32
  %smooth.min.1 = load i32, ptr %4, align 4
  %5 = getelementptr inbounds nuw i8, ptr %closure_arg, i64 36
  %smooth.stride.1 = load i32, ptr %5, align 4
  %6 = getelementptr inbounds nuw i8, ptr %closure_arg, i64 40
  %t25 = load i32, ptr %6, align 4
  %7 = getelementptr inbounds nuw i8, ptr %closure_arg, i64 44
  %t26 = load i32, ptr %7, align 4
  %8 = getelementptr inbounds nuw i8, ptr %closure_arg, i64 52
  %t29 = load i32, ptr %8, align 4
  %9 = getelementptr inbounds nuw i8, ptr %closure_arg, i64 56
  %t30 = load i32, ptr %9, align 4
  %10 = getelementptr inbounds nuw i8, ptr %closure_arg, i64 60
  %t28 = load i1, ptr %10, align 1
  %a0 = shl nsw i32 %smooth.s0.y.y, 2
  %b2 = add nsw i32 %smooth.extent.1, -4
  %smooth.s0.y.v0.base.s = tail call i32 @llvm.smin.i32(i32 %b2, i32 %a0)
  %t33 = add nsw i32 %smooth.s0.y.v0.base.s, %smooth.min.1
  %11 = icmp sgt i32 %t25, 0
  %invariant.op2 = add i32 %t26, %image.stride.1
  %invariant.op = add i32 %t29, %image.stride.1
  %.scalar = fmul reassoc nnan ninf nsz contract afn double %gain, %gain
  %12 = insertelement <4 x double> poison, double %.scalar, i64 0
  %13 = shufflevector <4 x double> %12, <4 x double> poison, <4 x i32> zeroinitializer
  %14 = sext i32 %t33 to i64
  %15 = sext i32 %smooth.stride.1 to i64
  %16 = sext i32 %t30 to i64
  %invariant.gep3 = getelementptr double, ptr %smooth, i64 %16
  br i1 %11, label %entry.split.us, label %entry.split, !prof !13

entry.split.us:                                   ; preds = %entry
  %17 = getelementptr inbounds nuw i8, ptr %closure_arg, i64 48
  %t27 = load i32, ptr %17, align 4
  %18 = zext nneg i32 %t25 to i64
  %19 = sext i32 %t27 to i64
  %20 = sext i32 %image.stride.1 to i64
  %21 = sext i32 %t26 to i64
  br i1 %t28, label %"1_for_smooth.s0.y.v0.us.us.preheader", label %"1_for_smooth.s0.y.v0.us.preheader"

"1_for_smooth.s0.y.v0.us.preheader":              ; preds = %entry.split.us
  %invariant.gep44 = getelementptr double, ptr %smooth, i64 %19
  %invariant.gep46 = getelementptr double, ptr %image, i64 %21
  br label %"1_for_smooth.s0.y.v0.us"

"1_for_smooth.s0.y.v0.us.us.preheader":           ; preds = %entry.split.us
  %22 = sext i32 %t29 to i64
  %invariant.gep48 = getelementptr double, ptr %smooth, i64 %19
  %invariant.gep50 = getelementptr double, ptr %image, i64 %21
  %invariant.gep52 = getelementptr double, ptr %image, i64 %22
  br label %"1_for_smooth.s0.y.v0.us.us"

"1_for_smooth.s0.y.v0.us.us":                     ; preds = %"1_for_smooth.s0.y.v0.us.us.preheader", %"2_end_for_smooth.s0.x.x.loopexit.us.us"
  %indvars.iv34 = phi i64 [ 0, %"1_for_smooth.s0.y.v0.us.us.preheader" ], [ %indvars.iv.next35, %"2_end_for_smooth.s0.x.x.loopexit.us.us" ]
  %23 = add nsw i64 %indvars.iv34, %14
  %24 = mul nsw i64 %23, %15
  %25 = mul nsw i64 %23, %20
  %26 = trunc nsw i64 %25 to i32
  %invariant.op.reass.us.us = add i32 %invariant.op2, %26
  %gep49 = getelementptr double, ptr %invariant.gep48, i64 %24
  %gep51 = getelementptr double, ptr %invariant.gep50, i64 %25
  br label %"2_for_smooth.s0.x.x.us.us"

"2_for_smooth.s0.x.x.us.us":                      ; preds = %"2_for_smooth.s0.x.x.us.us", %"1_for_smooth.s0.y.v0.us.us"
  %indvars.iv30 = phi i64 [ %indvars.iv.next31, %"2_for_smooth.s0.x.x.us.us" ], [ 0, %"1_for_smooth.s0.y.v0.us.us" ]
  %27 = shl nsw i64 %indvars.iv30, 2
  %28 = trunc nuw nsw i64 %27 to i32
  %t22.reass.us.us = add i32 %invariant.op.reass.us.us, %28
  %29 = getelementptr double, ptr %gep51, i64 %27
  %30 = load <2 x double>, ptr %29, align 8, !tbaa !14
  %31 = getelementptr i8, ptr %29, i64 16
  %32 = load <2 x double>, ptr %31, align 8, !tbaa !14
  %33 = getelementptr i8, ptr %29, i64 8
  %34 = load <2 x double>, ptr %33, align 8, !tbaa !14
  %35 = getelementptr i8, ptr %29, i64 24
  %36 = load <2 x double>, ptr %35, align 8, !tbaa !14
  %37 = fadd reassoc nnan ninf nsz contract afn <2 x double> %34, %30
  %38 = fadd reassoc nnan ninf nsz contract afn <2 x double> %36, %32
  %39 = shufflevector <2 x double> %37, <2 x double> %38, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %40 = sext i32 %t22.reass.us.us to i64
  %41 = getelementptr inbounds double, ptr %image, i64 %40
  %42 = load <2 x double>, ptr %41, align 8, !tbaa !14
  %43 = getelementptr i8, ptr %41, i64 16
  %44 = load <2 x double>, ptr %43, align 8, !tbaa !14
  %45 = getelementptr i8, ptr %41, i64 8
  %46 = load <2 x double>, ptr %45, align 8, !tbaa !14
  %47 = getelementptr i8, ptr %41, i64 24
  %48 = load <2 x double>, ptr %47, align 8, !tbaa !14
  %49 = fadd reassoc nnan ninf nsz contract afn <2 x double> %46, %42
  %50 = fadd reassoc nnan ninf nsz contract afn <2 x double> %48, %44
  %51 = shufflevector <2 x double> %49, <2 x double> %50, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %52 = fmul reassoc nnan ninf nsz contract afn <4 x double> %13, %39
  %53 = fmul reassoc nnan ninf nsz contract afn <4 x double> %52, %51
  %54 = shufflevector <4 x double> %53, <4 x double> poison, <2 x i32> <i32 0, i32 1>
  %.idx.us.us = shl nuw nsw i64 %indvars.iv30, 5
  %gep.us.us = getelementptr i8, ptr %gep49, i64 %.idx.us.us
  store <2 x double> %54, ptr %gep.us.us, align 8, !tbaa !17
  %55 = shufflevector <4 x double> %53, <4 x double> poison, <2 x i32> <i32 2, i32 3>
  %56 = getelementptr i8, ptr %gep.us.us, i64 16
  store <2 x double> %55, ptr %56, align 8, !tbaa !17
  %indvars.iv.next31 = add nuw nsw i64 %indvars.iv30, 1
  %.not.us.us = icmp eq i64 %indvars.iv.next31, %18
  br i1 %.not.us.us, label %"2_end_for_smooth.s0.x.x.loopexit.us.us", label %"2_for_smooth.s0.x.x.us.us"

"2_end_for_smooth.s0.x.x.loopexit.us.us":         ; preds = %"2_for_smooth.s0.x.x.us.us"
  %t23.reass.us.us = add i32 %invariant.op, %26
  %gep53 = getelementptr double, ptr %invariant.gep52, i64 %25
  %57 = getelementptr i8, ptr %gep53, i64 -32
  %58 = load <2 x double>, ptr %57, align 8, !tbaa !14
  %59 = getelementptr i8, ptr %gep53, i64 -16
  %60 = load <2 x double>, ptr %59, align 8, !tbaa !14
  %61 = getelementptr i8, ptr %gep53, i64 -24
  %62 = load <2 x double>, ptr %61, align 8, !tbaa !14
  %63 = getelementptr i8, ptr %gep53, i64 -8
  %64 = load <2 x double>, ptr %63, align 8, !tbaa !14
  %65 = fadd reassoc nnan ninf nsz contract afn <2 x double> %62, %58
  %66 = fadd reassoc nnan ninf nsz contract afn <2 x double> %64, %60
  %67 = shufflevector <2 x double> %65, <2 x double> %66, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %68 = sext i32 %t23.reass.us.us to i64
  %69 = getelementptr double, ptr %image, i64 %68
  %70 = getelementptr i8, ptr %69, i64 -32
  %71 = load <2 x double>, ptr %70, align 8, !tbaa !14
  %72 = getelementptr i8, ptr %69, i64 -16
  %73 = load <2 x double>, ptr %72, align 8, !tbaa !14
  %74 = getelementptr i8, ptr %69, i64 -24
  %75 = load <2 x double>, ptr %74, align 8, !tbaa !14
  %76 = getelementptr i8, ptr %69, i64 -8
  %77 = load <2 x double>, ptr %76, align 8, !tbaa !14
  %78 = fadd reassoc nnan ninf nsz contract afn <2 x double> %75, %71
  %79 = fadd reassoc nnan ninf nsz contract afn <2 x double> %77, %73
  %80 = shufflevector <2 x double> %78, <2 x double> %79, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %81 = fmul reassoc nnan ninf nsz contract afn <4 x double> %13, %67
  %82 = fmul reassoc nnan ninf nsz contract afn <4 x double> %81, %80
  %83 = shufflevector <4 x double> %82, <4 x double> poison, <2 x i32> <i32 0, i32 1>
  %gep4.us.us = getelementptr double, ptr %invariant.gep3, i64 %24
  %84 = getelementptr i8, ptr %gep4.us.us, i64 -32
  store <2 x double> %83, ptr %84, align 8, !tbaa !17
  %85 = shufflevector <4 x double> %82, <4 x double> poison, <2 x i32> <i32 2, i32 3>
  %86 = getelementptr i8, ptr %gep4.us.us, i64 -16
  store <2 x double> %85, ptr %86, align 8, !tbaa !17
  %indvars.iv.next35 = add nuw nsw i64 %indvars.iv34, 1
  %.not1.us.us = icmp eq i64 %indvars.iv.next35, 4
  br i1 %.not1.us.us, label %destructor_block, label %"1_for_smooth.s0.y.v0.us.us"

"1_for_smooth.s0.y.v0.us":                        ; preds = %"1_for_smooth.s0.y.v0.us.preheader", %"2_end_for_smooth.s0.x.x.loopexit.us"
  %indvars.iv24 = phi i64 [ 0, %"1_for_smooth.s0.y.v0.us.preheader" ], [ %indvars.iv.next25, %"2_end_for_smooth.s0.x.x.loopexit.us" ]
  %87 = add nsw i64 %indvars.iv24, %14
  %88 = mul nsw i64 %87, %15
  %89 = mul nsw i64 %87, %20
  %90 = trunc nsw i64 %89 to i32
  %invariant.op.reass.us = add i32 %invariant.op2, %90
  %gep45 = getelementptr double, ptr %invariant.gep44, i64 %88
  %gep47 = getelementptr double, ptr %invariant.gep46, i64 %89
  br label %"2_for_smooth.s0.x.x.us"

"2_for_smooth.s0.x.x.us":                         ; preds = %"1_for_smooth.s0.y.v0.us", %"2_for_smooth.s0.x.x.us"
  %indvars.iv20 = phi i64 [ 0, %"1_for_smooth.s0.y.v0.us" ], [ %indvars.iv.next21, %"2_for_smooth.s0.x.x.us" ]
  %91 = shl nsw i64 %indvars.iv20, 2
  %92 = trunc nuw nsw i64 %91 to i32
  %t22.reass.us = add i32 %invariant.op.reass.us, %92
  %93 = getelementptr double, ptr %gep47, i64 %91
  %94 = load <2 x double>, ptr %93, align 8, !tbaa !14
  %95 = getelementptr i8, ptr %93, i64 16
  %96 = load <2 x double>, ptr %95, align 8, !tbaa !14
  %97 = getelementptr i8, ptr %93, i64 8
  %98 = load <2 x double>, ptr %97, align 8, !tbaa !14
  %99 = getelementptr i8, ptr %93, i64 24
  %100 = load <2 x double>, ptr %99, align 8, !tbaa !14
  %101 = fadd reassoc nnan ninf nsz contract afn <2 x double> %98, %94
  %102 = fadd reassoc nnan ninf nsz contract afn <2 x double> %100, %96
  %103 = shufflevector <2 x double> %101, <2 x double> %102, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %104 = sext i32 %t22.reass.us to i64
  %105 = getelementptr inbounds double, ptr %image, i64 %104
  %106 = load <2 x double>, ptr %105, align 8, !tbaa !14
  %107 = getelementptr i8, ptr %105, i64 16
  %108 = load <2 x double>, ptr %107, align 8, !tbaa !14
  %109 = getelementptr i8, ptr %105, i64 8
  %110 = load <2 x double>, ptr %109, align 8, !tbaa !14
  %111 = getelementptr i8, ptr %105, i64 24
  %112 = load <2 x double>, ptr %111, align 8, !tbaa !14
  %113 = fadd reassoc nnan ninf nsz contract afn <2 x double> %110, %106
  %114 = fadd reassoc nnan ninf nsz contract afn <2 x double> %112, %108
  %115 = shufflevector <2 x double> %113, <2 x double> %114, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %116 = fmul reassoc nnan ninf nsz contract afn <4 x double> %13, %103
  %117 = fmul reassoc nnan ninf nsz contract afn <4 x double> %116, %115
  %118 = shufflevector <4 x double> %117, <4 x double> poison, <2 x i32> <i32 0, i32 1>
  %.idx.us = shl nuw nsw i64 %indvars.iv20, 5
  %gep.us = getelementptr i8, ptr %gep45, i64 %.idx.us
  store <2 x double> %118, ptr %gep.us, align 8, !tbaa !17
  %119 = shufflevector <4 x double> %117, <4 x double> poison, <2 x i32> <i32 2, i32 3>
  %120 = getelementptr i8, ptr %gep.us, i64 16
  store <2 x double> %119, ptr %120, align 8, !tbaa !17
  %indvars.iv.next21 = add nuw nsw i64 %indvars.iv20, 1
  %.not.us = icmp eq i64 %indvars.iv.next21, %18
  br i1 %.not.us, label %"2_end_for_smooth.s0.x.x.loopexit.us", label %"2_for_smooth.s0.x.x.us"

"2_end_for_smooth.s0.x.x.loopexit.us":            ; preds = %"2_for_smooth.s0.x.x.us"
  %indvars.iv.next25 = add nuw nsw i64 %indvars.iv24, 1
  %.not1.us = icmp eq i64 %indvars.iv.next25, 4
  br i1 %.not1.us, label %destructor_block, label %"1_for_smooth.s0.y.v0.us"

entry.split:                                      ; preds = %entry
  br i1 %t28, label %"1_for_smooth.s0.y.v0.us5.preheader", label %destructor_block

"1_for_smooth.s0.y.v0.us5.preheader":             ; preds = %entry.split
  %121 = sext i32 %image.stride.1 to i64
  %122 = sext i32 %t29 to i64
  %invariant.gep = getelementptr double, ptr %image, i64 %122
  br label %"1_for_smooth.s0.y.v0.us5"

"1_for_smooth.s0.y.v0.us5":                       ; preds = %"1_for_smooth.s0.y.v0.us5.preheader", %"1_for_smooth.s0.y.v0.us5"
  %indvars.iv = phi i64 [ 0, %"1_for_smooth.s0.y.v0.us5.preheader" ], [ %indvars.iv.next, %"1_for_smooth.s0.y.v0.us5" ]
  %123 = add nsw i64 %indvars.iv, %14
  %124 = mul nsw i64 %123, %121
  %125 = trunc nsw i64 %124 to i32
  %t23.reass.us10 = add i32 %invariant.op, %125
  %gep = getelementptr double, ptr %invariant.gep, i64 %124
  %126 = getelementptr i8, ptr %gep, i64 -32
  %127 = load <2 x double>, ptr %126, align 8, !tbaa !14
  %128 = getelementptr i8, ptr %gep, i64 -16
  %129 = load <2 x double>, ptr %128, align 8, !tbaa !14
  %130 = getelementptr i8, ptr %gep, i64 -24
  %131 = load <2 x double>, ptr %130, align 8, !tbaa !14
  %132 = getelementptr i8, ptr %gep, i64 -8
  %133 = load <2 x double>, ptr %132, align 8, !tbaa !14
  %134 = fadd reassoc nnan ninf nsz contract afn <2 x double> %131, %127
  %135 = fadd reassoc nnan ninf nsz contract afn <2 x double> %133, %129
  %136 = shufflevector <2 x double> %134, <2 x double> %135, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %137 = sext i32 %t23.reass.us10 to i64
  %138 = getelementptr double, ptr %image, i64 %137
  %139 = getelementptr i8, ptr %138, i64 -32
  %140 = load <2 x double>, ptr %139, align 8, !tbaa !14
  %141 = getelementptr i8, ptr %138, i64 -16
  %142 = load <2 x double>, ptr %141, align 8, !tbaa !14
  %143 = getelementptr i8, ptr %138, i64 -24
  %144 = load <2 x double>, ptr %143, align 8, !tbaa !14
  %145 = getelementptr i8, ptr %138, i64 -8
  %146 = load <2 x double>, ptr %145, align 8, !tbaa !14
  %147 = fadd reassoc nnan ninf nsz contract afn <2 x double> %144, %140
  %148 = fadd reassoc nnan ninf nsz contract afn <2 x double> %146, %142
  %149 = shufflevector <2 x double> %147, <2 x double> %148, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %150 = fmul reassoc nnan ninf nsz contract afn <4 x double> %13, %136
  %151 = fmul reassoc nnan ninf nsz contract afn <4 x double> %150, %149
  %152 = shufflevector <4 x double> %151, <4 x double> poison, <2 x i32> <i32 0, i32 1>
  %153 = mul nsw i64 %123, %15
  %gep4.us11 = getelementptr double, ptr %invariant.gep3, i64 %153
  %154 = getelementptr i8, ptr %gep4.us11, i64 -32
  store <2 x double> %152, ptr %154, align 8, !tbaa !17
  %155 = shufflevector <4 x double> %151, <4 x double> poison, <2 x i32> <i32 2, i32 3>
  %156 = getelementptr i8, ptr %gep4.us11, i64 -16
  store <2 x double> %155, ptr %156, align 8, !tbaa !17
  %indvars.iv.next = add nuw nsw i64 %indvars.iv, 1
  %.not1.us13 = icmp eq i64 %indvars.iv.next, 4
  br i1 %.not1.us13, label %destructor_block, label %"1_for_smooth.s0.y.v0.us5"

destructor_block:                                 ; preds = %"1_for_smooth.s0.y.v0.us5", %"2_end_for_smooth.s0.x.x.loopexit.us", %"2_end_for_smooth.s0.x.x.loopexit.us.us", %entry.split
  ret i32 0
}

; Function Attrs: mustprogress nounwind
define i32 @smooth(ptr noalias readonly captures(address_is_null) %image.buffer, double %gain, ptr noalias readonly captures(address_is_null) %smooth.buffer) local_unnamed_addr #2 {
entry:
  %parallel_closure = alloca { ptr, ptr, double, i32, i32, i32, i32, i32, i32, i32, i32, i32, i1 }, align 8
  %.not = icmp eq ptr %smooth.buffer, null
  br i1 %.not, label %"assert failed", label %"assert succeeded", !prof !19

"assert failed":                                  ; preds = %entry
  %0 = tail call i32 @halide_error_buffer_argument_is_null(ptr null, ptr nonnull @str.5)
  br label %common.ret

"assert succeeded":                               ; preds = %entry
  %.not27 = icmp eq ptr %image.buffer, null
  br i1 %.not27, label %"assert failed1", label %"assert succeeded2", !prof !19

common.ret:                                       ; preds = %"1_produce_smooth", %"assert failed", %"assert failed1", %assert_failed24, %assert_failed23, %assert_failed22, %assert_failed21, %assert_failed20, %assert_failed19, %assert_failed18, %assert_failed17, %assert_failed16, %assert_failed15, %assert_failed13, %assert_failed12, %assert_failed11, %assert_failed10, %assert_failed9, %assert_failed8, %assert_failed7, %assert_failed6, %assert_failed5, %assert_failed4, %assert_failed3, %assert_failed
  %common.ret.op = phi i32 [ %108, %assert_failed ], [ %109, %assert_failed3 ], [ %110, %assert_failed4 ], [ %111, %assert_failed5 ], [ %114, %assert_failed6 ], [ %115, %assert_failed7 ], [ %118, %assert_failed8 ], [ %119, %assert_failed9 ], [ %122, %assert_failed10 ], [ %125, %assert_failed11 ], [ %126, %assert_failed12 ], [ %127, %assert_failed13 ], [ %128, %assert_failed15 ], [ %129, %assert_failed16 ], [ %130, %assert_failed17 ], [ %131, %assert_failed18 ], [ %132, %assert_failed19 ], [ %133, %assert_failed20 ], [ %134, %assert_failed21 ], [ %135, %assert_failed22 ], [ %136, %assert_failed23 ], [ %137, %assert_failed24 ], [ %0, %"assert failed" ], [ %1, %"assert failed1" ], [ %closure_result, %"1_produce_smooth" ]
  ret i32 %common.ret.op

"assert failed1":                                 ; preds = %"assert succeeded"
  %1 = tail call i32 @halide_error_buffer_argument_is_null(ptr null, ptr nonnull @str)
  br label %common.ret

"assert succeeded2":                              ; preds = %"assert succeeded"
  %host.i40 = getelementptr inbounds nuw i8, ptr %image.buffer, i64 16
  %2 = load ptr, ptr %host.i40, align 8, !tbaa !20
  %type.i64 = getelementptr inbounds nuw i8, ptr %image.buffer, i64 32
  %3 = load i32, ptr %type.i64, align 2
  %dimensions.i39 = getelementptr inbounds nuw i8, ptr %image.buffer, i64 36
  %4 = load i32, ptr %dimensions.i39, align 4, !tbaa !33
  %dim.i45 = getelementptr inbounds nuw i8, ptr %image.buffer, i64 40
  %5 = load ptr, ptr %dim.i45, align 8, !tbaa !34
  %6 = load i32, ptr %5, align 4, !tbaa !35
  %extent.i53 = getelementptr inbounds nuw i8, ptr %5, i64 4
  %7 = load i32, ptr %extent.i53, align 4, !tbaa !37
  %stride.i60 = getelementptr inbounds nuw i8, ptr %5, i64 8
  %8 = load i32, ptr %stride.i60, align 4, !tbaa !38
  %arrayidx.i44 = getelementptr inbounds nuw i8, ptr %5, i64 16
  %9 = load i32, ptr %arrayidx.i44, align 4, !tbaa !35
  %extent.i51 = getelementptr inbounds nuw i8, ptr %5, i64 20
  %10 = load i32, ptr %extent.i51, align 4, !tbaa !37
  %stride.i58 = getelementptr inbounds nuw i8, ptr %5, i64 24
  %11 = load i32, ptr %stride.i58, align 4, !tbaa !38
  %host.i = getelementptr inbounds nuw i8, ptr %smooth.buffer, i64 16
  %12 = load ptr, ptr %host.i, align 8, !tbaa !20
  %type.i = getelementptr inbounds nuw i8, ptr %smooth.buffer, i64 32
  %13 = load i32, ptr %type.i, align 2
  %dimensions.i = getelementptr inbounds nuw i8, ptr %smooth.buffer, i64 36
  %14 = load i32, ptr %dimensions.i, align 4, !tbaa !33
  %dim.i41 = getelementptr inbounds nuw i8, ptr %smooth.buffer, i64 40
  %15 = load ptr, ptr %dim.i41, align 8, !tbaa !34
  %16 = load i32, ptr %15, align 4, !tbaa !35
  %extent.i49 = getelementptr inbounds nuw i8, ptr %15, i64 4
  %17 = load i32, ptr %extent.i49, align 4, !tbaa !37
  %stride.i56 = getelementptr inbounds nuw i8, ptr %15, i64 8
  %18 = load i32, ptr %stride.i56, align 4, !tbaa !38
  %arrayidx.i = getelementptr inbounds nuw i8, ptr %15, i64 16
  %19 = load i32, ptr %arrayidx.i, align 4, !tbaa !35
  %extent.i = getelementptr inbounds nuw i8, ptr %15, i64 20
  %20 = load i32, ptr %extent.i, align 4, !tbaa !37
  %stride.i = getelementptr inbounds nuw i8, ptr %15, i64 24
  %21 = load i32, ptr %stride.i, align 4, !tbaa !38
  %22 = icmp ne i32 %3, 81922
  %23 = zext i1 %22 to i64
  %.not28 = icmp eq i32 %4, 2
  %24 = select i1 %.not28, i64 0, i64 2
  %.not29 = icmp eq i32 %13, 81922
  %25 = select i1 %.not29, i64 0, i64 4
  %.not30 = icmp eq i32 %14, 2
  %26 = select i1 %.not30, i64 0, i64 8
  %27 = add nsw i32 %6, 4
  %28 = icmp slt i32 %17, 4
  %29 = tail call i32 @llvm.smin.i32(i32 %17, i32 4)
  %30 = add nsw i32 %29, %16
  %31 = icmp sgt i32 %27, %30
  %32 = add nsw i32 %17, %16
  %33 = add nsw i32 %7, %6
  %.not31 = icmp sge i32 %32, %33
  %.not33 = or i1 %.not31, %31
  %34 = select i1 %.not33, i64 16, i64 0
  %35 = lshr i32 %7, 26
  %36 = and i32 %35, 32
  %37 = zext nneg i32 %36 to i64
  %38 = add nsw i32 %9, 4
  %39 = icmp slt i32 %20, 4
  %40 = tail call i32 @llvm.smin.i32(i32 %20, i32 4)
  %41 = add nsw i32 %40, %19
  %42 = icmp sgt i32 %38, %41
  %43 = add nsw i32 %20, %19
  %44 = add nsw i32 %10, %9
  %.not34 = icmp sge i32 %43, %44
  %.not36 = or i1 %.not34, %42
  %45 = select i1 %.not36, i64 64, i64 0
  %46 = lshr i32 %10, 24
  %47 = and i32 %46, 128
  %48 = zext nneg i32 %47 to i64
  %49 = select i1 %28, i64 256, i64 0
  %50 = select i1 %39, i64 512, i64 0
  %.not37 = icmp eq i32 %8, 1
  %51 = select i1 %.not37, i64 0, i64 1024
  %.not38 = icmp eq i32 %18, 1
  %52 = select i1 %.not38, i64 0, i64 2048
  %53 = or disjoint i64 %24, %23
  %54 = or disjoint i64 %53, %37
  %55 = or disjoint i64 %54, %51
  %56 = or disjoint i64 %55, %48
  %57 = or disjoint i64 %56, %25
  %58 = or i64 %57, %26
  %59 = or i64 %58, %49
  %60 = or i64 %59, %52
  %61 = or i64 %60, %34
  %62 = or i64 %61, %50
  %63 = or i64 %62, %45
  %64 = or i64 %63, -9223372036854775808
  %65 = tail call range(i64 0, 64) i64 @llvm.cttz.i64(i64 %64, i1 true)
  %66 = trunc nuw nsw i64 %65 to i32
  switch i32 %66, label %no_errors_bb [
    i32 0, label %assert_failed
    i32 1, label %assert_failed3
    i32 2, label %assert_failed4
    i32 3, label %assert_failed5
    i32 4, label %assert_failed6
    i32 5, label %assert_failed7
    i32 6, label %assert_failed8
    i32 7, label %assert_failed9
    i32 8, label %assert_failed10
    i32 9, label %assert_failed11
    i32 10, label %assert_failed12
    i32 11, label %assert_failed13
  ], !prof !39

no_errors_bb:                                     ; preds = %"assert succeeded2"
  %flags.i.i = getelementptr inbounds nuw i8, ptr %smooth.buffer, i64 24
  %67 = load i64, ptr %flags.i.i, align 8, !tbaa !40
  %flags.i.i61 = getelementptr inbounds nuw i8, ptr %image.buffer, i64 24
  %68 = load i64, ptr %flags.i.i61, align 8, !tbaa !40
  %69 = sext i32 %10 to i64
  %70 = sext i32 %7 to i64
  %image.total_extent.1 = mul nsw i64 %69, %70
  %71 = sext i32 %20 to i64
  %72 = sext i32 %17 to i64
  %smooth.total_extent.1 = mul nsw i64 %71, %72
  %73 = tail call i64 @llvm.abs.i64(i64 %70, i1 true)
  %74 = icmp samesign ugt i64 %73, 2147483647
  %75 = zext i1 %74 to i64
  %76 = sext i32 %11 to i64
  %x1 = mul nsw i64 %76, %69
  %77 = tail call i64 @llvm.abs.i64(i64 %x1, i1 true)
  %78 = icmp samesign ugt i64 %77, 2147483647
  %79 = select i1 %78, i64 2, i64 0
  %80 = icmp sgt i64 %image.total_extent.1, 2147483647
  %81 = select i1 %80, i64 4, i64 0
  %82 = tail call i64 @llvm.abs.i64(i64 %72, i1 true)
  %83 = icmp samesign ugt i64 %82, 2147483647
  %84 = select i1 %83, i64 8, i64 0
  %85 = sext i32 %21 to i64
  %x3 = mul nsw i64 %85, %71
  %86 = tail call i64 @llvm.abs.i64(i64 %x3, i1 true)
  %87 = icmp samesign ugt i64 %86, 2147483647
  %88 = select i1 %87, i64 16, i64 0
  %89 = icmp sgt i64 %smooth.total_extent.1, 2147483647
  %90 = select i1 %89, i64 32, i64 0
  %and.i.i62 = shl i64 %68, 5
  %91 = and i64 %and.i.i62, 64
  %and.i.i = shl i64 %67, 6
  %92 = and i64 %and.i.i, 128
  %93 = icmp eq ptr %2, null
  %94 = icmp eq ptr %12, null
  %95 = select i1 %94, i64 512, i64 0
  %96 = select i1 %93, i64 -9223372036854775552, i64 -9223372036854775808
  %97 = or disjoint i64 %96, %75
  %98 = or disjoint i64 %97, %81
  %99 = or disjoint i64 %98, %95
  %100 = or disjoint i64 %99, %79
  %101 = or disjoint i64 %100, %84
  %102 = or i64 %101, %90
  %103 = or i64 %102, %88
  %104 = or i64 %103, %92
  %105 = or i64 %104, %91
  %106 = tail call range(i64 0, 64) i64 @llvm.cttz.i64(i64 %105, i1 true)
  %107 = trunc nuw nsw i64 %106 to i32
  switch i32 %107, label %"1_produce_smooth" [
    i32 0, label %assert_failed15
    i32 1, label %assert_failed16
    i32 2, label %assert_failed17
    i32 3, label %assert_failed18
    i32 4, label %assert_failed19
    i32 5, label %assert_failed20
    i32 6, label %assert_failed21
    i32 7, label %assert_failed22
    i32 8, label %assert_failed23
    i32 9, label %assert_failed24
  ], !prof !41

assert_failed:                                    ; preds = %"assert succeeded2"
  %108 = tail call i32 @halide_error_bad_type(ptr null, ptr nonnull @str.7, i32 %3, i32 81922)
  br label %common.ret

assert_failed3:                                   ; preds = %"assert succeeded2"
  %109 = tail call i32 @halide_error_bad_dimensions(ptr null, ptr nonnull @str.7, i32 %4, i32 2)
  br label %common.ret

assert_failed4:                                   ; preds = %"assert succeeded2"
  %110 = tail call i32 @halide_error_bad_type(ptr null, ptr nonnull @str.8, i32 %13, i32 81922)
  br label %common.ret

assert_failed5:                                   ; preds = %"assert succeeded2"
  %111 = tail call i32 @halide_error_bad_dimensions(ptr null, ptr nonnull @str.8, i32 %14, i32 2)
  br label %common.ret

assert_failed6:                                   ; preds = %"assert succeeded2"
  %112 = add nsw i32 %30, -4
  %113 = add nsw i32 %33, -1
  %114 = tail call i32 @halide_error_access_out_of_bounds(ptr null, ptr nonnull @str.7, i32 0, i32 %112, i32 %32, i32 %6, i32 %113)
  br label %common.ret

assert_failed7:                                   ; preds = %"assert succeeded2"
  %115 = tail call i32 @halide_error_buffer_extents_negative(ptr null, ptr nonnull @str.7, i32 0, i32 %7)
  br label %common.ret

assert_failed8:                                   ; preds = %"assert succeeded2"
  %116 = add nsw i32 %41, -4
  %117 = add nsw i32 %44, -1
  %118 = tail call i32 @halide_error_access_out_of_bounds(ptr null, ptr nonnull @str.7, i32 1, i32 %116, i32 %43, i32 %9, i32 %117)
  br label %common.ret

assert_failed9:                                   ; preds = %"assert succeeded2"
  %119 = tail call i32 @halide_error_buffer_extents_negative(ptr null, ptr nonnull @str.7, i32 1, i32 %10)
  br label %common.ret

assert_failed10:                                  ; preds = %"assert succeeded2"
  %120 = add nsw i32 %30, -4
  %121 = add nsw i32 %32, -1
  %122 = tail call i32 @halide_error_access_out_of_bounds(ptr null, ptr nonnull @str.8, i32 0, i32 %120, i32 %121, i32 %16, i32 %121)
  br label %common.ret

assert_failed11:                                  ; preds = %"assert succeeded2"
  %123 = add nsw i32 %41, -4
  %124 = add nsw i32 %43, -1
  %125 = tail call i32 @halide_error_access_out_of_bounds(ptr null, ptr nonnull @str.8, i32 1, i32 %123, i32 %124, i32 %19, i32 %124)
  br label %common.ret

assert_failed12:                                  ; preds = %"assert succeeded2"
  %126 = tail call i32 @halide_error_constraint_violated(ptr null, ptr nonnull @str.9, i32 %8, ptr nonnull @str.10, i32 1)
  br label %common.ret

assert_failed13:                                  ; preds = %"assert succeeded2"
  %127 = tail call i32 @halide_error_constraint_violated(ptr null, ptr nonnull @str.11, i32 %18, ptr nonnull @str.10, i32 1)
  br label %common.ret

assert_failed15:                                  ; preds = %no_errors_bb
  %128 = tail call i32 @halide_error_buffer_allocation_too_large(ptr null, ptr nonnull @str, i64 %73, i64 2147483647)
  br label %common.ret

assert_failed16:                                  ; preds = %no_errors_bb
  %129 = tail call i32 @halide_error_buffer_allocation_too_large(ptr null, ptr nonnull @str, i64 %77, i64 2147483647)
  br label %common.ret

assert_failed17:                                  ; preds = %no_errors_bb
  %130 = tail call i32 @halide_error_buffer_extents_too_large(ptr null, ptr nonnull @str, i64 %image.total_extent.1, i64 2147483647)
  br label %common.ret

assert_failed18:                                  ; preds = %no_errors_bb
  %131 = tail call i32 @halide_error_buffer_allocation_too_large(ptr null, ptr nonnull @str.5, i64 %82, i64 2147483647)
  br label %common.ret

assert_failed19:                                  ; preds = %no_errors_bb
  %132 = tail call i32 @halide_error_buffer_allocation_too_large(ptr null, ptr nonnull @str.5, i64 %86, i64 2147483647)
  br label %common.ret

assert_failed20:                                  ; preds = %no_errors_bb
  %133 = tail call i32 @halide_error_buffer_extents_too_large(ptr null, ptr nonnull @str.5, i64 %smooth.total_extent.1, i64 2147483647)
  br label %common.ret

assert_failed21:                                  ; preds = %no_errors_bb
  %134 = tail call i32 @halide_error_device_dirty_with_no_device_support(ptr null, ptr nonnull @str.7)
  br label %common.ret

assert_failed22:                                  ; preds = %no_errors_bb
  %135 = tail call i32 @halide_error_device_dirty_with_no_device_support(ptr null, ptr nonnull @str.8)
  br label %common.ret

assert_failed23:                                  ; preds = %no_errors_bb
  %136 = tail call i32 @halide_error_host_is_null(ptr null, ptr nonnull @str.7)
  br label %common.ret

assert_failed24:                                  ; preds = %no_errors_bb
  %137 = tail call i32 @halide_error_host_is_null(ptr null, ptr nonnull @str.8)
  br label %common.ret

"1_produce_smooth":                               ; preds = %no_errors_bb
  %t31 = mul nsw i32 %11, %9
  %t32 = mul nsw i32 %21, %19
  %138 = and i32 %17, 3
  %139 = icmp ne i32 %138, 0
  %140 = add nsw i32 %20, 3
  %t24 = ashr i32 %140, 2
  %t25 = ashr i32 %17, 2
  %t30 = sub nsw i32 %17, %t32
  %t27 = sub nsw i32 0, %t32
  %141 = add i32 %t31, %6
  %t29 = sub i32 %32, %141
  %t26 = sub i32 %16, %141
  store ptr %2, ptr %parallel_closure, align 8
  %142 = getelementptr inbounds nuw i8, ptr %parallel_closure, i64 8
  store ptr %12, ptr %142, align 8
  %143 = getelementptr inbounds nuw i8, ptr %parallel_closure, i64 16
  store double %gain, ptr %143, align 8
  %144 = getelementptr inbounds nuw i8, ptr %parallel_closure, i64 24
  store i32 %11, ptr %144, align 8
  %145 = getelementptr inbounds nuw i8, ptr %parallel_closure, i64 28
  store i32 %20, ptr %145, align 4
  %146 = getelementptr inbounds nuw i8, ptr %parallel_closure, i64 32
  store i32 %19, ptr %146, align 8
  %147 = getelementptr inbounds nuw i8, ptr %parallel_closure, i64 36
  store i32 %21, ptr %147, align 4
  %148 = getelementptr inbounds nuw i8, ptr %parallel_closure, i64 40
  store i32 %t25, ptr %148, align 8
  %149 = getelementptr inbounds nuw i8, ptr %parallel_closure, i64 44
  store i32 %t26, ptr %149, align 4
  %150 = getelementptr inbounds nuw i8, ptr %parallel_closure, i64 48
  store i32 %t27, ptr %150, align 8
  %151 = getelementptr inbounds nuw i8, ptr %parallel_closure, i64 52
  store i32 %t29, ptr %151, align 4
  %152 = getelementptr inbounds nuw i8, ptr %parallel_closure, i64 56
  store i32 %t30, ptr %152, align 8
  %153 = getelementptr inbounds nuw i8, ptr %parallel_closure, i64 60
  store i1 %139, ptr %153, align 4
  %closure_result = call i32 @halide_do_par_for(ptr null, ptr nonnull @smooth_par_for_smooth_s0_y_y, i32 0, i32 %t24, ptr nonnull %parallel_closure)
  br label %common.ret
}

; Function Attrs: mustprogress nounwind
define i32 @smooth_argv(ptr readonly captures(none) %0) local_unnamed_addr #3 {
entry:
  %1 = load ptr, ptr %0, align 8
  %2 = getelementptr i8, ptr %0, i64 8
  %3 = load ptr, ptr %2, align 8
  %4 = load double, ptr %3, align 8
  %5 = getelementptr i8, ptr %0, i64 16
  %6 = load ptr, ptr %5, align 8
  %7 = tail call i32 @smooth(ptr %1, double %4, ptr %6) #7
  ret i32 %7
}

; Function Attrs: mustprogress nofree norecurse nosync nounwind willreturn memory(none)
define noundef nonnull ptr @smooth_metadata() local_unnamed_addr #4 {
entry:
  ret ptr @smooth_metadata_storage
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare i64 @llvm.cttz.i64(i64, i1 immarg) #5

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.smin.i32(i32, i32) #6

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare i64 @llvm.abs.i64(i64, i1 immarg) #6

attributes #0 = { mustprogress nounwind "frame-pointer"="all" "no-builtins" "no-trapping-math"="true" "reciprocal-estimates"="none" "stack-protector-buffer-size"="8" "target-cpu"="k8" "target-features"="+prefer-no-gather" "tune-cpu"="k8" }
attributes #1 = { mustprogress nofree norecurse nosync nounwind memory(readwrite, inaccessiblemem: none) "reciprocal-estimates"="none" "target-cpu"="k8" "target-features"="+prefer-no-gather" "tune-cpu"="k8" }
attributes #2 = { mustprogress nounwind "no-jump-tables"="true" "reciprocal-estimates"="none" "target-cpu"="k8" "target-features"="+prefer-no-gather" "tune-cpu"="k8" }
attributes #3 = { mustprogress nounwind "reciprocal-estimates"="none" "target-cpu"="k8" "target-features"="+prefer-no-gather" "tune-cpu"="k8" }
attributes #4 = { mustprogress nofree norecurse nosync nounwind willreturn memory(none) "reciprocal-estimates"="none" "target-cpu"="k8" "target-features"="+prefer-no-gather" "tune-cpu"="k8" }
attributes #5 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) "reciprocal-estimates"="none" "target-cpu"="k8" "target-features"="+prefer-no-gather" "tune-cpu"="k8" }
attributes #6 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #7 = { noinline }

!llvm.module.flags = !{!0, !1, !2, !3, !4, !5, !6, !7, !8, !9, !10, !11}
!llvm.ident = !{!12, !12, !12, !12, !12, !12}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 8, !"PIC Level", i32 1}
!2 = !{i32 7, !"frame-pointer", i32 2}
!3 = !{i32 2, !"halide_enable_backtraces", i32 0}
!4 = !{i32 2, !"halide_use_soft_float_abi", i32 0}
!5 = !{i32 2, !"halide_mcpu_target", !"k8"}
!6 = !{i32 2, !"halide_mcpu_tune", !"k8"}
!7 = !{i32 2, !"halide_mattrs", !"+prefer-no-gather"}
!8 = !{i32 2, !"halide_mabi", !""}
!9 = !{i32 2, !"halide_use_pic", i32 1}
!10 = !{i32 2, !"halide_use_large_code_model", i32 0}
!11 = !{i32 2, !"halide_per_instruction_fast_math_flags", i32 0}
!12 = !{!"clang version 21.1.1 (https://github.com/llvm/llvm-project.git 5a86dc996c26299de63effc927075dcbfb924167)"}
!13 = !{!"branch_weights", i32 1073741824, i32 0}
!14 = !{!15, !15, i64 0}
!15 = !{!"image", !16, i64 0}
!16 = !{!"Halide buffer"}
!17 = !{!18, !18, i64 0}
!18 = !{!"smooth", !16, i64 0}
!19 = !{!"branch_weights", i32 0, i32 1073741824}
!20 = !{!21, !27, i64 16}
!21 = !{!"_ZTS15halide_buffer_t", !22, i64 0, !25, i64 8, !27, i64 16, !22, i64 24, !28, i64 32, !31, i64 36, !32, i64 40, !26, i64 48}
!22 = !{!"long", !23, i64 0}
!23 = !{!"omnipotent char", !24, i64 0}
!24 = !{!"Simple C++ TBAA"}
!25 = !{!"p1 _ZTS25halide_device_interface_t", !26, i64 0}
!26 = !{!"any pointer", !23, i64 0}
!27 = !{!"p1 omnipotent char", !26, i64 0}
!28 = !{!"_ZTS13halide_type_t", !29, i64 0, !23, i64 1, !30, i64 2}
!29 = !{!"_ZTS18halide_type_code_t", !23, i64 0}
!30 = !{!"short", !23, i64 0}
!31 = !{!"int", !23, i64 0}
!32 = !{!"p1 _ZTS18halide_dimension_t", !26, i64 0}
!33 = !{!21, !31, i64 36}
!34 = !{!21, !32, i64 40}
!35 = !{!36, !31, i64 0}
!36 = !{!"_ZTS18halide_dimension_t", !31, i64 0, !31, i64 4, !31, i64 8, !31, i64 12}
!37 = !{!36, !31, i64 4}
!38 = !{!36, !31, i64 8}
!39 = !{!"branch_weights", i32 1073741824, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0}
!40 = !{!21, !22, i64 24}
!41 = !{!"branch_weights", i32 1073741824, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0}
