; ModuleID = 'sample.c'
source_filename = "sample.c"
target datalayout = "e-m:o-i64:64-i128:128-n32:64-S128-Fn32"
target triple = "arm64-apple-macosx10.4.0"

; Function Attrs: nofree norecurse nosync nounwind ssp memory(argmem: read) uwtable(sync)
define double @f(ptr nocapture noundef readonly %0, i32 noundef %1) local_unnamed_addr #0 !dbg !8 {
    #dbg_value(ptr %0, !16, !DIExpression(), !30)
    #dbg_value(i32 %1, !17, !DIExpression(), !30)
    #dbg_value(double 0.000000e+00, !18, !DIExpression(DW_OP_LLVM_fragment, 0, 64), !30)
    #dbg_value(double 1.000000e+00, !18, !DIExpression(DW_OP_LLVM_fragment, 64, 64), !30)
    #dbg_value(i32 0, !18, !DIExpression(DW_OP_LLVM_fragment, 128, 32), !30)
    #dbg_value(i32 0, !18, !DIExpression(DW_OP_LLVM_fragment, 160, 32), !30)
    #dbg_value(double 0.000000e+00, !25, !DIExpression(), !30)
    #dbg_value(i32 0, !26, !DIExpression(), !31)
    #dbg_value(i32 poison, !18, !DIExpression(DW_OP_LLVM_fragment, 160, 32), !30)
  %3 = icmp sgt i32 %1, 0, !dbg !32
  br i1 %3, label %4, label %8, !dbg !34

4:                                                ; preds = %2
  %5 = zext nneg i32 %1 to i64, !dbg !32
  br label %14, !dbg !34

6:                                                ; preds = %14
  %7 = uitofp nneg i32 %1 to double, !dbg !35
  br label %8, !dbg !36

8:                                                ; preds = %6, %2
  %9 = phi double [ 0.000000e+00, %2 ], [ %7, %6 ], !dbg !30
  %10 = phi double [ 0.000000e+00, %2 ], [ %22, %6 ], !dbg !30
    #dbg_value(i32 0, !28, !DIExpression(), !38)
    #dbg_value(double 0.000000e+00, !25, !DIExpression(), !30)
  %11 = icmp sgt i32 %1, 0, !dbg !36
  br i1 %11, label %12, label %25, !dbg !39

12:                                               ; preds = %8
  %13 = zext nneg i32 %1 to i64, !dbg !36
  br label %31, !dbg !39

14:                                               ; preds = %4, %14
  %15 = phi i64 [ 0, %4 ], [ %23, %14 ]
  %16 = phi double [ 0.000000e+00, %4 ], [ %22, %14 ]
  %17 = phi double [ 1.000000e+00, %4 ], [ %19, %14 ]
    #dbg_value(i64 %15, !26, !DIExpression(), !31)
    #dbg_value(double %16, !18, !DIExpression(DW_OP_LLVM_fragment, 0, 64), !30)
    #dbg_value(double %17, !18, !DIExpression(DW_OP_LLVM_fragment, 64, 64), !30)
    #dbg_value(i64 %15, !18, !DIExpression(DW_OP_LLVM_convert, 64, DW_ATE_unsigned, DW_OP_LLVM_convert, 32, DW_ATE_unsigned, DW_OP_stack_value, DW_OP_LLVM_fragment, 128, 32), !30)
  %18 = getelementptr inbounds double, ptr %0, i64 %15, !dbg !40
  %19 = load double, ptr %18, align 8, !dbg !40, !tbaa !41
    #dbg_value(ptr undef, !45, !DIExpression(DW_OP_deref), !51)
    #dbg_value(double %19, !50, !DIExpression(), !51)
  %20 = fmul double %17, %19, !dbg !53
  %21 = tail call double @llvm.sin.f64(double %20), !dbg !54
  %22 = fadd double %16, %21, !dbg !55
  %23 = add nuw nsw i64 %15, 1, !dbg !56
    #dbg_value(double %22, !18, !DIExpression(DW_OP_LLVM_fragment, 0, 64), !30)
    #dbg_value(double %19, !18, !DIExpression(DW_OP_LLVM_fragment, 64, 64), !30)
    #dbg_value(i64 %23, !18, !DIExpression(DW_OP_LLVM_convert, 64, DW_ATE_unsigned, DW_OP_LLVM_convert, 32, DW_ATE_unsigned, DW_OP_stack_value, DW_OP_LLVM_fragment, 128, 32), !30)
    #dbg_value(i32 undef, !18, !DIExpression(DW_OP_LLVM_fragment, 160, 32), !30)
    #dbg_value(i64 %23, !26, !DIExpression(), !31)
    #dbg_value(double %22, !18, !DIExpression(DW_OP_LLVM_fragment, 0, 64), !30)
    #dbg_value(double %19, !18, !DIExpression(DW_OP_LLVM_fragment, 64, 64), !30)
    #dbg_value(i64 %23, !18, !DIExpression(DW_OP_LLVM_convert, 64, DW_ATE_unsigned, DW_OP_LLVM_convert, 32, DW_ATE_unsigned, DW_OP_stack_value, DW_OP_LLVM_fragment, 128, 32), !30)
    #dbg_value(i32 poison, !18, !DIExpression(DW_OP_LLVM_fragment, 160, 32), !30)
  %24 = icmp eq i64 %23, %5, !dbg !32
  br i1 %24, label %6, label %14, !dbg !34, !llvm.loop !57

25:                                               ; preds = %31, %8
  %26 = phi double [ 0.000000e+00, %8 ], [ %36, %31 ], !dbg !30
  %27 = fdiv double %10, %9, !dbg !61
  %28 = fneg double %26, !dbg !62
  %29 = tail call double @llvm.exp.f64(double %28), !dbg !63
  %30 = fadd double %27, %29, !dbg !64
  ret double %30, !dbg !65

31:                                               ; preds = %12, %31
  %32 = phi i64 [ 0, %12 ], [ %37, %31 ]
  %33 = phi double [ 0.000000e+00, %12 ], [ %36, %31 ]
    #dbg_value(i64 %32, !28, !DIExpression(), !38)
    #dbg_value(double %33, !25, !DIExpression(), !30)
  %34 = getelementptr inbounds double, ptr %0, i64 %32, !dbg !66
  %35 = load double, ptr %34, align 8, !dbg !66, !tbaa !41
  %36 = tail call double @llvm.fmuladd.f64(double %35, double %35, double %33), !dbg !67
    #dbg_value(double %36, !25, !DIExpression(), !30)
  %37 = add nuw nsw i64 %32, 1, !dbg !68
    #dbg_value(i64 %37, !28, !DIExpression(), !38)
  %38 = icmp eq i64 %37, %13, !dbg !36
  br i1 %38, label %25, label %31, !dbg !39, !llvm.loop !69
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.fmuladd.f64(double, double, double) #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.exp.f64(double) #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.sin.f64(double) #1

attributes #0 = { nofree norecurse nosync nounwind ssp memory(argmem: read) uwtable(sync) "frame-pointer"="non-leaf" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="apple-m1" "target-features"="+aes,+altnzcv,+ccdp,+ccidx,+complxnum,+crc,+dit,+dotprod,+flagm,+fp-armv8,+fp16fml,+fptoint,+fullfp16,+jsconv,+lse,+neon,+pauth,+perfmon,+predres,+ras,+rcpc,+rdm,+sb,+sha2,+sha3,+specrestrict,+ssbs,+v8.1a,+v8.2a,+v8.3a,+v8.4a,+v8a,+zcm,+zcz" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: Apple, sysroot: "/")
!1 = !DIFile(filename: "sample.c", directory: ".")
!2 = !{i32 7, !"Dwarf Version", i32 4}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"uwtable", i32 1}
!7 = !{i32 7, !"frame-pointer", i32 1}
!8 = distinct !DISubprogram(name: "f", scope: !1, file: !1, line: 7, type: !9, scopeLine: 7, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !15)
!9 = !DISubroutineType(types: !10)
!10 = !{!11, !12, !14}
!11 = !DIBasicType(name: "double", size: 64, encoding: DW_ATE_float)
!12 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !13, size: 64)
!13 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !11)
!14 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!15 = !{!16, !17, !18, !25, !26, !28}
!16 = !DILocalVariable(name: "x", arg: 1, scope: !8, file: !1, line: 7, type: !12)
!17 = !DILocalVariable(name: "n", arg: 2, scope: !8, file: !1, line: 7, type: !14)
!18 = !DILocalVariable(name: "s", scope: !8, file: !1, line: 8, type: !19)
!19 = !DIDerivedType(tag: DW_TAG_typedef, name: "State", file: !1, line: 3, baseType: !20)
!20 = distinct !DICompositeType(tag: DW_TAG_structure_type, file: !1, line: 3, size: 192, elements: !21)
!21 = !{!22, !23, !24}
!22 = !DIDerivedType(tag: DW_TAG_member, name: "sum", scope: !20, file: !1, line: 3, baseType: !11, size: 64)
!23 = !DIDerivedType(tag: DW_TAG_member, name: "last", scope: !20, file: !1, line: 3, baseType: !11, size: 64, offset: 64)
!24 = !DIDerivedType(tag: DW_TAG_member, name: "count", scope: !20, file: !1, line: 3, baseType: !14, size: 32, offset: 128)
!25 = !DILocalVariable(name: "squares", scope: !8, file: !1, line: 9, type: !11)
!26 = !DILocalVariable(name: "i", scope: !27, file: !1, line: 10, type: !14)
!27 = distinct !DILexicalBlock(scope: !8, file: !1, line: 10, column: 5)
!28 = !DILocalVariable(name: "i", scope: !29, file: !1, line: 11, type: !14)
!29 = distinct !DILexicalBlock(scope: !8, file: !1, line: 11, column: 5)
!30 = !DILocation(line: 0, scope: !8)
!31 = !DILocation(line: 0, scope: !27)
!32 = !DILocation(line: 10, column: 23, scope: !33)
!33 = distinct !DILexicalBlock(scope: !27, file: !1, line: 10, column: 5)
!34 = !DILocation(line: 10, column: 5, scope: !27)
!35 = !DILocation(line: 12, column: 20, scope: !8)
!36 = !DILocation(line: 11, column: 23, scope: !37)
!37 = distinct !DILexicalBlock(scope: !29, file: !1, line: 11, column: 5)
!38 = !DILocation(line: 0, scope: !29)
!39 = !DILocation(line: 11, column: 5, scope: !29)
!40 = !DILocation(line: 10, column: 45, scope: !33)
!41 = !{!42, !42, i64 0}
!42 = !{!"double", !43, i64 0}
!43 = !{!"omnipotent char", !44, i64 0}
!44 = !{!"Simple C/C++ TBAA"}
!45 = !DILocalVariable(name: "s", arg: 1, scope: !46, file: !1, line: 5, type: !19)
!46 = distinct !DISubprogram(name: "step", scope: !1, file: !1, line: 5, type: !47, scopeLine: 5, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !49)
!47 = !DISubroutineType(types: !48)
!48 = !{!19, !19, !11}
!49 = !{!45, !50}
!50 = !DILocalVariable(name: "v", arg: 2, scope: !46, file: !1, line: 5, type: !11)
!51 = !DILocation(line: 0, scope: !46, inlinedAt: !52)
!52 = distinct !DILocation(line: 10, column: 37, scope: !33)
!53 = !DILocation(line: 5, column: 69, scope: !46, inlinedAt: !52)
!54 = !DILocation(line: 5, column: 63, scope: !46, inlinedAt: !52)
!55 = !DILocation(line: 5, column: 61, scope: !46, inlinedAt: !52)
!56 = !DILocation(line: 10, column: 29, scope: !33)
!57 = distinct !{!57, !34, !58, !59, !60}
!58 = !DILocation(line: 10, column: 49, scope: !27)
!59 = !{!"llvm.loop.mustprogress"}
!60 = !{!"llvm.loop.unroll.disable"}
!61 = !DILocation(line: 12, column: 18, scope: !8)
!62 = !DILocation(line: 12, column: 34, scope: !8)
!63 = !DILocation(line: 12, column: 30, scope: !8)
!64 = !DILocation(line: 12, column: 28, scope: !8)
!65 = !DILocation(line: 12, column: 5, scope: !8)
!66 = !DILocation(line: 11, column: 44, scope: !37)
!67 = !DILocation(line: 11, column: 41, scope: !37)
!68 = !DILocation(line: 11, column: 29, scope: !37)
!69 = distinct !{!69, !39, !70, !59, !60}
!70 = !DILocation(line: 11, column: 54, scope: !29)
