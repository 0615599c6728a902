; ModuleID = 'sample.c'
source_filename = "sample.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: read) uwtable
define dso_local nofpclass(nan inf) double @f(ptr nocapture noundef readonly %0, i32 noundef %1) local_unnamed_addr #0 {
  %3 = icmp sgt i32 %1, 0
  br i1 %3, label %4, label %63

4:                                                ; preds = %2
  %5 = zext nneg i32 %1 to i64
  %6 = icmp ult i32 %1, 4
  br i1 %6, label %7, label %11

7:                                                ; preds = %25, %4
  %8 = phi i64 [ 0, %4 ], [ %12, %25 ]
  %9 = phi double [ 1.000000e+00, %4 ], [ %27, %25 ]
  %10 = phi double [ 0.000000e+00, %4 ], [ %26, %25 ]
  br label %52

11:                                               ; preds = %4
  %12 = and i64 %5, 2147483644
  br label %13

13:                                               ; preds = %13, %11
  %14 = phi i64 [ 0, %11 ], [ %23, %13 ]
  %15 = phi <4 x double> [ <double poison, double poison, double poison, double 1.000000e+00>, %11 ], [ %18, %13 ]
  %16 = phi <4 x double> [ zeroinitializer, %11 ], [ %22, %13 ]
  %17 = getelementptr inbounds double, ptr %0, i64 %14
  %18 = load <4 x double>, ptr %17, align 8, !tbaa !4
  %19 = shufflevector <4 x double> %15, <4 x double> %18, <4 x i32> <i32 3, i32 4, i32 5, i32 6>
  %20 = fmul fast <4 x double> %18, %19
  %21 = tail call fast <4 x double> @llvm.sin.v4f64(<4 x double> %20)
  %22 = fadd fast <4 x double> %21, %16
  %23 = add nuw i64 %14, 4
  %24 = icmp eq i64 %23, %12
  br i1 %24, label %25, label %13, !llvm.loop !8

25:                                               ; preds = %13
  %26 = tail call fast double @llvm.vector.reduce.fadd.v4f64(double -0.000000e+00, <4 x double> %22)
  %27 = extractelement <4 x double> %18, i64 3
  %28 = icmp eq i64 %12, %5
  br i1 %28, label %29, label %7

29:                                               ; preds = %52, %25
  %30 = phi double [ %26, %25 ], [ %60, %52 ]
  %31 = uitofp nneg i32 %1 to double
  br i1 %3, label %32, label %63

32:                                               ; preds = %29
  %33 = zext nneg i32 %1 to i64
  %34 = icmp ult i32 %1, 4
  br i1 %34, label %35, label %38

35:                                               ; preds = %49, %32
  %36 = phi i64 [ 0, %32 ], [ %39, %49 ]
  %37 = phi double [ 0.000000e+00, %32 ], [ %50, %49 ]
  br label %71

38:                                               ; preds = %32
  %39 = and i64 %5, 2147483644
  br label %40

40:                                               ; preds = %40, %38
  %41 = phi i64 [ 0, %38 ], [ %47, %40 ]
  %42 = phi <4 x double> [ zeroinitializer, %38 ], [ %46, %40 ]
  %43 = getelementptr inbounds double, ptr %0, i64 %41
  %44 = load <4 x double>, ptr %43, align 8, !tbaa !4
  %45 = fmul fast <4 x double> %44, %44
  %46 = fadd fast <4 x double> %45, %42
  %47 = add nuw i64 %41, 4
  %48 = icmp eq i64 %47, %39
  br i1 %48, label %49, label %40, !llvm.loop !13

49:                                               ; preds = %40
  %50 = tail call fast double @llvm.vector.reduce.fadd.v4f64(double -0.000000e+00, <4 x double> %46)
  %51 = icmp eq i64 %39, %5
  br i1 %51, label %63, label %35

52:                                               ; preds = %7, %52
  %53 = phi i64 [ %61, %52 ], [ %8, %7 ]
  %54 = phi double [ %57, %52 ], [ %9, %7 ]
  %55 = phi double [ %60, %52 ], [ %10, %7 ]
  %56 = getelementptr inbounds double, ptr %0, i64 %53
  %57 = load double, ptr %56, align 8, !tbaa !4
  %58 = fmul fast double %57, %54
  %59 = tail call fast double @llvm.sin.f64(double %58)
  %60 = fadd fast double %59, %55
  %61 = add nuw nsw i64 %53, 1
  %62 = icmp eq i64 %61, %5
  br i1 %62, label %29, label %52, !llvm.loop !14

63:                                               ; preds = %71, %49, %2, %29
  %64 = phi double [ %31, %29 ], [ 0.000000e+00, %2 ], [ %31, %49 ], [ %31, %71 ]
  %65 = phi double [ %30, %29 ], [ 0.000000e+00, %2 ], [ %30, %49 ], [ %30, %71 ]
  %66 = phi double [ 0.000000e+00, %29 ], [ 0.000000e+00, %2 ], [ %50, %49 ], [ %77, %71 ]
  %67 = fdiv fast double %65, %64
  %68 = fneg fast double %66
  %69 = tail call fast double @llvm.exp.f64(double %68)
  %70 = fadd fast double %69, %67
  ret double %70

71:                                               ; preds = %35, %71
  %72 = phi i64 [ %78, %71 ], [ %36, %35 ]
  %73 = phi double [ %77, %71 ], [ %37, %35 ]
  %74 = getelementptr inbounds double, ptr %0, i64 %72
  %75 = load double, ptr %74, align 8, !tbaa !4
  %76 = fmul fast double %75, %75
  %77 = fadd fast double %76, %73
  %78 = add nuw nsw i64 %72, 1
  %79 = icmp eq i64 %78, %33
  br i1 %79, label %63, label %71, !llvm.loop !15
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.exp.f64(double) #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.sin.f64(double) #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare <4 x double> @llvm.sin.v4f64(<4 x double>) #2

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.vector.reduce.fadd.v4f64(double, <4 x double>) #2

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: read) uwtable "approx-func-fp-math"="true" "min-legal-vector-width"="0" "no-infs-fp-math"="true" "no-nans-fp-math"="true" "no-signed-zeros-fp-math"="true" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+avx,+avx2,+cmov,+crc32,+cx8,+fxsr,+mmx,+popcnt,+sse,+sse2,+sse3,+sse4.1,+sse4.2,+ssse3,+x87,+xsave" "tune-cpu"="generic" "unsafe-fp-math"="true" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.module.flags = !{!0, !1, !2, !3}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 8, !"PIC Level", i32 2}
!2 = !{i32 7, !"PIE Level", i32 2}
!3 = !{i32 7, !"uwtable", i32 2}
!4 = !{!5, !5, i64 0}
!5 = !{!"double", !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C/C++ TBAA"}
!8 = distinct !{!8, !9, !10, !11, !12}
!9 = !{!"llvm.loop.mustprogress"}
!10 = !{!"llvm.loop.unroll.disable"}
!11 = !{!"llvm.loop.isvectorized", i32 1}
!12 = !{!"llvm.loop.unroll.runtime.disable"}
!13 = distinct !{!13, !9, !10, !11, !12}
!14 = distinct !{!14, !9, !10, !11}
!15 = distinct !{!15, !9, !10, !11}
