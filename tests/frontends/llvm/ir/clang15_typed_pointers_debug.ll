; ModuleID = 'sample.c'
source_filename = "sample.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

%struct.State = type { double, double, i32 }

@__const.f.s = private unnamed_addr constant %struct.State { double 0.000000e+00, double 1.000000e+00, i32 0 }, align 8

; Function Attrs: noinline nounwind optnone uwtable
define dso_local double @f(double* noundef %0, i32 noundef %1) #0 !dbg !9 {
  %3 = alloca double*, align 8
  %4 = alloca i32, align 4
  %5 = alloca %struct.State, align 8
  %6 = alloca double, align 8
  %7 = alloca i32, align 4
  %8 = alloca %struct.State, align 8
  %9 = alloca i32, align 4
  store double* %0, double** %3, align 8
  call void @llvm.dbg.declare(metadata double** %3, metadata !17, metadata !DIExpression()), !dbg !18
  store i32 %1, i32* %4, align 4
  call void @llvm.dbg.declare(metadata i32* %4, metadata !19, metadata !DIExpression()), !dbg !20
  call void @llvm.dbg.declare(metadata %struct.State* %5, metadata !21, metadata !DIExpression()), !dbg !28
  %10 = bitcast %struct.State* %5 to i8*, !dbg !28
  call void @llvm.memcpy.p0i8.p0i8.i64(i8* align 8 %10, i8* align 8 bitcast (%struct.State* @__const.f.s to i8*), i64 24, i1 false), !dbg !28
  call void @llvm.dbg.declare(metadata double* %6, metadata !29, metadata !DIExpression()), !dbg !30
  store double 0.000000e+00, double* %6, align 8, !dbg !30
  call void @llvm.dbg.declare(metadata i32* %7, metadata !31, metadata !DIExpression()), !dbg !33
  store i32 0, i32* %7, align 4, !dbg !33
  br label %11, !dbg !34

11:                                               ; preds = %23, %2
  %12 = load i32, i32* %7, align 4, !dbg !35
  %13 = load i32, i32* %4, align 4, !dbg !37
  %14 = icmp slt i32 %12, %13, !dbg !38
  br i1 %14, label %15, label %26, !dbg !39

15:                                               ; preds = %11
  %16 = load double*, double** %3, align 8, !dbg !40
  %17 = load i32, i32* %7, align 4, !dbg !41
  %18 = sext i32 %17 to i64, !dbg !40
  %19 = getelementptr inbounds double, double* %16, i64 %18, !dbg !40
  %20 = load double, double* %19, align 8, !dbg !40
  call void @step(%struct.State* sret(%struct.State) align 8 %8, %struct.State* noundef byval(%struct.State) align 8 %5, double noundef %20), !dbg !42
  %21 = bitcast %struct.State* %5 to i8*, !dbg !42
  %22 = bitcast %struct.State* %8 to i8*, !dbg !42
  call void @llvm.memcpy.p0i8.p0i8.i64(i8* align 8 %21, i8* align 8 %22, i64 24, i1 false), !dbg !42
  br label %23, !dbg !43

23:                                               ; preds = %15
  %24 = load i32, i32* %7, align 4, !dbg !44
  %25 = add nsw i32 %24, 1, !dbg !44
  store i32 %25, i32* %7, align 4, !dbg !44
  br label %11, !dbg !45, !llvm.loop !46

26:                                               ; preds = %11
  call void @llvm.dbg.declare(metadata i32* %9, metadata !49, metadata !DIExpression()), !dbg !51
  store i32 0, i32* %9, align 4, !dbg !51
  br label %27, !dbg !52

27:                                               ; preds = %44, %26
  %28 = load i32, i32* %9, align 4, !dbg !53
  %29 = load i32, i32* %4, align 4, !dbg !55
  %30 = icmp slt i32 %28, %29, !dbg !56
  br i1 %30, label %31, label %47, !dbg !57

31:                                               ; preds = %27
  %32 = load double*, double** %3, align 8, !dbg !58
  %33 = load i32, i32* %9, align 4, !dbg !59
  %34 = sext i32 %33 to i64, !dbg !58
  %35 = getelementptr inbounds double, double* %32, i64 %34, !dbg !58
  %36 = load double, double* %35, align 8, !dbg !58
  %37 = load double*, double** %3, align 8, !dbg !60
  %38 = load i32, i32* %9, align 4, !dbg !61
  %39 = sext i32 %38 to i64, !dbg !60
  %40 = getelementptr inbounds double, double* %37, i64 %39, !dbg !60
  %41 = load double, double* %40, align 8, !dbg !60
  %42 = load double, double* %6, align 8, !dbg !62
  %43 = call double @llvm.fmuladd.f64(double %36, double %41, double %42), !dbg !62
  store double %43, double* %6, align 8, !dbg !62
  br label %44, !dbg !63

44:                                               ; preds = %31
  %45 = load i32, i32* %9, align 4, !dbg !64
  %46 = add nsw i32 %45, 1, !dbg !64
  store i32 %46, i32* %9, align 4, !dbg !64
  br label %27, !dbg !65, !llvm.loop !66

47:                                               ; preds = %27
  %48 = getelementptr inbounds %struct.State, %struct.State* %5, i32 0, i32 0, !dbg !68
  %49 = load double, double* %48, align 8, !dbg !68
  %50 = getelementptr inbounds %struct.State, %struct.State* %5, i32 0, i32 2, !dbg !69
  %51 = load i32, i32* %50, align 8, !dbg !69
  %52 = sitofp i32 %51 to double, !dbg !70
  %53 = fdiv double %49, %52, !dbg !71
  %54 = load double, double* %6, align 8, !dbg !72
  %55 = fneg double %54, !dbg !73
  %56 = call double @exp(double noundef %55) #4, !dbg !74
  %57 = fadd double %53, %56, !dbg !75
  ret double %57, !dbg !76
}

; Function Attrs: nocallback nofree nosync nounwind readnone speculatable willreturn
declare void @llvm.dbg.declare(metadata, metadata, metadata) #1

; Function Attrs: argmemonly nocallback nofree nounwind willreturn
declare void @llvm.memcpy.p0i8.p0i8.i64(i8* noalias nocapture writeonly, i8* noalias nocapture readonly, i64, i1 immarg) #2

; Function Attrs: noinline nounwind optnone uwtable
define internal void @step(%struct.State* noalias sret(%struct.State) align 8 %0, %struct.State* noundef byval(%struct.State) align 8 %1, double noundef %2) #0 !dbg !77 {
  %4 = alloca double, align 8
  call void @llvm.dbg.declare(metadata %struct.State* %1, metadata !80, metadata !DIExpression()), !dbg !81
  store double %2, double* %4, align 8
  call void @llvm.dbg.declare(metadata double* %4, metadata !82, metadata !DIExpression()), !dbg !83
  %5 = getelementptr inbounds %struct.State, %struct.State* %0, i32 0, i32 0, !dbg !84
  %6 = getelementptr inbounds %struct.State, %struct.State* %1, i32 0, i32 0, !dbg !85
  %7 = load double, double* %6, align 8, !dbg !85
  %8 = load double, double* %4, align 8, !dbg !86
  %9 = getelementptr inbounds %struct.State, %struct.State* %1, i32 0, i32 1, !dbg !87
  %10 = load double, double* %9, align 8, !dbg !87
  %11 = fmul double %8, %10, !dbg !88
  %12 = call double @sin(double noundef %11) #4, !dbg !89
  %13 = fadd double %7, %12, !dbg !90
  store double %13, double* %5, align 8, !dbg !84
  %14 = getelementptr inbounds %struct.State, %struct.State* %0, i32 0, i32 1, !dbg !84
  %15 = load double, double* %4, align 8, !dbg !91
  store double %15, double* %14, align 8, !dbg !84
  %16 = getelementptr inbounds %struct.State, %struct.State* %0, i32 0, i32 2, !dbg !84
  %17 = getelementptr inbounds %struct.State, %struct.State* %1, i32 0, i32 2, !dbg !92
  %18 = load i32, i32* %17, align 8, !dbg !92
  %19 = add nsw i32 %18, 1, !dbg !93
  store i32 %19, i32* %16, align 8, !dbg !84
  ret void, !dbg !94
}

; Function Attrs: nocallback nofree nosync nounwind readnone speculatable willreturn
declare double @llvm.fmuladd.f64(double, double, double) #1

; Function Attrs: nounwind
declare double @exp(double noundef) #3

; Function Attrs: nounwind
declare double @sin(double noundef) #3

attributes #0 = { noinline nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nocallback nofree nosync nounwind readnone speculatable willreturn }
attributes #2 = { argmemonly nocallback nofree nounwind willreturn }
attributes #3 = { nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #4 = { nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}

!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "sample.c", directory: ".", checksumkind: CSK_MD5, checksum: "c706297de8562a6c97b8b5bda92fb103")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 7, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"frame-pointer", i32 2}
!9 = distinct !DISubprogram(name: "f", scope: !1, file: !1, line: 7, type: !10, scopeLine: 7, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !16)
!10 = !DISubroutineType(types: !11)
!11 = !{!12, !13, !15}
!12 = !DIBasicType(name: "double", size: 64, encoding: DW_ATE_float)
!13 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !14, size: 64)
!14 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !12)
!15 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!16 = !{}
!17 = !DILocalVariable(name: "x", arg: 1, scope: !9, file: !1, line: 7, type: !13)
!18 = !DILocation(line: 7, column: 24, scope: !9)
!19 = !DILocalVariable(name: "n", arg: 2, scope: !9, file: !1, line: 7, type: !15)
!20 = !DILocation(line: 7, column: 31, scope: !9)
!21 = !DILocalVariable(name: "s", scope: !9, file: !1, line: 8, type: !22)
!22 = !DIDerivedType(tag: DW_TAG_typedef, name: "State", file: !1, line: 3, baseType: !23)
!23 = distinct !DICompositeType(tag: DW_TAG_structure_type, file: !1, line: 3, size: 192, elements: !24)
!24 = !{!25, !26, !27}
!25 = !DIDerivedType(tag: DW_TAG_member, name: "sum", scope: !23, file: !1, line: 3, baseType: !12, size: 64)
!26 = !DIDerivedType(tag: DW_TAG_member, name: "last", scope: !23, file: !1, line: 3, baseType: !12, size: 64, offset: 64)
!27 = !DIDerivedType(tag: DW_TAG_member, name: "count", scope: !23, file: !1, line: 3, baseType: !15, size: 32, offset: 128)
!28 = !DILocation(line: 8, column: 11, scope: !9)
!29 = !DILocalVariable(name: "squares", scope: !9, file: !1, line: 9, type: !12)
!30 = !DILocation(line: 9, column: 12, scope: !9)
!31 = !DILocalVariable(name: "i", scope: !32, file: !1, line: 10, type: !15)
!32 = distinct !DILexicalBlock(scope: !9, file: !1, line: 10, column: 5)
!33 = !DILocation(line: 10, column: 14, scope: !32)
!34 = !DILocation(line: 10, column: 10, scope: !32)
!35 = !DILocation(line: 10, column: 21, scope: !36)
!36 = distinct !DILexicalBlock(scope: !32, file: !1, line: 10, column: 5)
!37 = !DILocation(line: 10, column: 25, scope: !36)
!38 = !DILocation(line: 10, column: 23, scope: !36)
!39 = !DILocation(line: 10, column: 5, scope: !32)
!40 = !DILocation(line: 10, column: 45, scope: !36)
!41 = !DILocation(line: 10, column: 47, scope: !36)
!42 = !DILocation(line: 10, column: 37, scope: !36)
!43 = !DILocation(line: 10, column: 33, scope: !36)
!44 = !DILocation(line: 10, column: 29, scope: !36)
!45 = !DILocation(line: 10, column: 5, scope: !36)
!46 = distinct !{!46, !39, !47, !48}
!47 = !DILocation(line: 10, column: 49, scope: !32)
!48 = !{!"llvm.loop.mustprogress"}
!49 = !DILocalVariable(name: "i", scope: !50, file: !1, line: 11, type: !15)
!50 = distinct !DILexicalBlock(scope: !9, file: !1, line: 11, column: 5)
!51 = !DILocation(line: 11, column: 14, scope: !50)
!52 = !DILocation(line: 11, column: 10, scope: !50)
!53 = !DILocation(line: 11, column: 21, scope: !54)
!54 = distinct !DILexicalBlock(scope: !50, file: !1, line: 11, column: 5)
!55 = !DILocation(line: 11, column: 25, scope: !54)
!56 = !DILocation(line: 11, column: 23, scope: !54)
!57 = !DILocation(line: 11, column: 5, scope: !50)
!58 = !DILocation(line: 11, column: 44, scope: !54)
!59 = !DILocation(line: 11, column: 46, scope: !54)
!60 = !DILocation(line: 11, column: 51, scope: !54)
!61 = !DILocation(line: 11, column: 53, scope: !54)
!62 = !DILocation(line: 11, column: 41, scope: !54)
!63 = !DILocation(line: 11, column: 33, scope: !54)
!64 = !DILocation(line: 11, column: 29, scope: !54)
!65 = !DILocation(line: 11, column: 5, scope: !54)
!66 = distinct !{!66, !57, !67, !48}
!67 = !DILocation(line: 11, column: 54, scope: !50)
!68 = !DILocation(line: 12, column: 14, scope: !9)
!69 = !DILocation(line: 12, column: 22, scope: !9)
!70 = !DILocation(line: 12, column: 20, scope: !9)
!71 = !DILocation(line: 12, column: 18, scope: !9)
!72 = !DILocation(line: 12, column: 35, scope: !9)
!73 = !DILocation(line: 12, column: 34, scope: !9)
!74 = !DILocation(line: 12, column: 30, scope: !9)
!75 = !DILocation(line: 12, column: 28, scope: !9)
!76 = !DILocation(line: 12, column: 5, scope: !9)
!77 = distinct !DISubprogram(name: "step", scope: !1, file: !1, line: 5, type: !78, scopeLine: 5, flags: DIFlagPrototyped, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition, unit: !0, retainedNodes: !16)
!78 = !DISubroutineType(types: !79)
!79 = !{!22, !22, !12}
!80 = !DILocalVariable(name: "s", arg: 1, scope: !77, file: !1, line: 5, type: !22)
!81 = !DILocation(line: 5, column: 25, scope: !77)
!82 = !DILocalVariable(name: "v", arg: 2, scope: !77, file: !1, line: 5, type: !12)
!83 = !DILocation(line: 5, column: 35, scope: !77)
!84 = !DILocation(line: 5, column: 54, scope: !77)
!85 = !DILocation(line: 5, column: 57, scope: !77)
!86 = !DILocation(line: 5, column: 67, scope: !77)
!87 = !DILocation(line: 5, column: 73, scope: !77)
!88 = !DILocation(line: 5, column: 69, scope: !77)
!89 = !DILocation(line: 5, column: 63, scope: !77)
!90 = !DILocation(line: 5, column: 61, scope: !77)
!91 = !DILocation(line: 5, column: 80, scope: !77)
!92 = !DILocation(line: 5, column: 85, scope: !77)
!93 = !DILocation(line: 5, column: 91, scope: !77)
!94 = !DILocation(line: 5, column: 40, scope: !77)
