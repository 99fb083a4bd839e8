//! Options that are accepted and change nothing, because they tune or observe machinery that only HotSpot has.
//! Ignoring one must harm nobody: none sets a limit, changes what a program computes, or promises a file.
//!
//! These are the remaining product flags of HotSpot 17, 21 and 25, and the diagnostic and experimental ones that
//! scripts commonly use. They are listed by name so that a misspelt one is still refused.

use super::{Row, Treatment};

const fn inert(note: &'static str, spellings: &'static str) -> Row {
    Row { spellings, note, treatment: Treatment::NoEffect }
}

pub(super) const ROWS: &[Row] = &[
    inert("There is one VM.", "-server -client -XXaltjvm=<directory>"),
    inert("Current JDKs ignore these too.", "--illegal-access=<mode> -Xdebug -Xnoagent"),
    inert("No splash screen is shown.", "-splash:<image>"),
    inert(
        "Collector choice and tuning. There is one collector, which sizes its own spaces.",
        "-Xmaxf<ratio> -Xminf<ratio> AdaptiveSizeDecrementScaleFactor= AdaptiveSizeMajorGCDecayTimeScale=
         AdaptiveSizePolicyCollectionCostMargin= AdaptiveSizePolicyInitializingSteps=
         AdaptiveSizePolicyOutputInterval= AdaptiveSizePolicyWeight= AdaptiveSizeThroughPutPolicy=
         AdaptiveTimeWeight= ±AggressiveHeap AllocateInstancePrefetchLines= AllocatePrefetchDistance=
         AllocatePrefetchInstr= AllocatePrefetchLines= AllocatePrefetchStepSize= AllocatePrefetchStyle=
         ±AlwaysActAsServerClassMachine ±AlwaysPreTouchStacks ±AlwaysTenure BaseFootPrintEstimate=
         ±ClassUnloadingWithConcurrentMark G1ConcMarkStepDurationMillis=
         G1ConcRSHotCardLimit= G1ConcRSLogCacheSize= G1ConcRefinementGreenZone= G1ConcRefinementRedZone=
         G1ConcRefinementServiceIntervalMillis= G1ConcRefinementThreads= G1ConcRefinementThresholdStep=
         G1ConcRefinementYellowZone= G1ConfidencePercent= G1HeapRegionSize= G1HeapWastePercent= G1MaxNewSizePercent=
         G1MixedGCCountTarget= G1MixedGCLiveThresholdPercent= G1NewSizePercent= G1OldCSetRegionThresholdPercent=
         G1PeriodicGCInterval= ±G1PeriodicGCInvokesConcurrent G1PeriodicGCSystemLoadThreshold= G1RSetRegionEntries=
         G1RSetSparseRegionEntries= G1RSetUpdatingPauseTimePercent= G1RefProcDrainInterval= G1ReservePercent=
         G1SATBBufferEnqueueingThresholdPercent= G1SATBBufferSize= G1SummarizeRSetStatsPeriod= G1UpdateBufferSize=
         ±G1UseAdaptiveConcRefinement ±G1UseAdaptiveIHOP GCCardSizeInBytes= GCDrainStackTargetSize= GCHeapFreeLimit=
         GCLockerEdenExpansionPercent= GCLockerRetryAllocationCount= GCPauseIntervalMillis= GCTimeLimit= GCTimeRatio=
         HeapBaseMinAddress= HeapFirstMaximumCompactionCount= HeapMaximumCompactionInterval= HeapSearchSteps=
         HeapSizePerGCThread= InitialSurvivorRatio= InitialTenuringThreshold= InitiatingHeapOccupancyPercent=
         LargePageHeapSizeThreshold= LargePageSizeInBytes= MarkStackSize= MarkStackSizeMax=
         MarkSweepAlwaysCompactCount= MarkSweepDeadRatio= MaxGCMinorPauseMillis= MaxHeapFreeRatio=
         MaxTenuringThreshold= MinHeapDeltaBytes= MinHeapFreeRatio= MinSurvivorRatio= MinTLABSize=
         NUMAChunkResizeWeight= NUMAInterleaveGranularity= NUMAPageScanRate= NUMASpaceResizeRate= ±NUMAStats
         ±NeverActAsServerClassMachine ±NeverTenure NewRatio= NewSize= NewSizeThreadIncrease= NonNMethodCodeHeapSize=
         NonProfiledCodeHeapSize= OldPLABSize= OldSize= PLABWeight= ±PSChunkLargeArrays ParGCArrayScanChunk=
         ParGCCardsPerStrideChunk= ParallelGCBufferWastePct= ParallelOldDeadWoodLimiterMean=
         ParallelOldDeadWoodLimiterStdDev= ±ParallelRefProcBalancingEnabled ±ParallelRefProcEnabled PausePadding=
         PreTouchParallelChunkSize= PrefetchCopyIntervalInBytes= PrefetchFieldsAhead= PrefetchScanIntervalInBytes=
         PretenureSizeThreshold= ProcessDistributionStride= ProfiledCodeHeapSize= PromotedPadding=
         QueuedAllocationWarningCount= RefDiscoveryPolicy= ±ResizePLAB ±ResizeTLAB ±ScavengeBeforeFullGC
         ShenandoahGCHeuristics= ShenandoahGCMode= ShenandoahGuaranteedGCInterval= ±ShenandoahUncommit
         ShenandoahUncommitDelay= ±ShrinkHeapInSteps StringDeduplicationAgeThreshold=
         SurvivorPadding= SurvivorRatio= TLABAllocationWeight= TLABRefillWasteFraction= TLABSize= ±TLABStats
         TLABWasteIncrement= TLABWasteTargetPercent= TargetPLABWastePct= TargetSurvivorRatio=
         TenuredGenerationSizeIncrement= TenuredGenerationSizeSupplement= TenuredGenerationSizeSupplementDecay=
         ThresholdTolerance= TrimNativeHeapInterval= ±UseAdaptiveGenerationSizePolicyAtMajorCollection
         ±UseAdaptiveGenerationSizePolicyAtMinorCollection ±UseAdaptiveNUMAChunkSizing
         ±UseAdaptiveSizeDecayMajorGCCost ±UseAdaptiveSizePolicy ±UseAdaptiveSizePolicyFootprintGoal
         ±UseAdaptiveSizePolicyWithSystemGC ±UseCondCardMark ±UseDynamicNumberOfGCThreads ±UseEpsilonGC ±UseG1GC
         ±UseGCOverheadLimit ±UseHugeTLBFS ±UseLargePages ±UseLargePagesIndividualAllocation
         ±UseMaximumCompactionOnSystemGC ±UseNUMA ±UseNUMAInterleaving ±UsePSAdaptiveSurvivorSizePolicy
         ±UseParallelGC ±UseSHM ±UseSerialGC ±UseShenandoahGC ±UseStringDeduplication ±UseTLAB ±UseZGC
         YoungGenerationSizeIncrement= YoungGenerationSizeSupplement= YoungGenerationSizeSupplementDecay=
         YoungPLABSize= ZAllocationSpikeTolerance= ZCollectionInterval= ZCollectionIntervalMajor=
         ZCollectionIntervalMinor= ±ZCollectionIntervalOnly ZFragmentationLimit= ±ZGenerational ZMarkStackSpaceLimit=
         ±ZProactive ±ZUncommit ZUncommitDelay= ZYoungCompactionLimit= ±ZeroTLAB",
    ),
    inert(
        "Tuning of the spaces for classes and code. Both are freed with their loader.",
        "CodeCacheExpansionSize= CompressedClassSpaceSize= InitialCodeCacheSize= MaxMetaspaceExpansion=
         MaxMetaspaceFreeRatio= MetaspaceReclaimPolicy= MetaspaceSize= ±MethodFlushing MinMetaspaceExpansion=
         MinMetaspaceFreeRatio= NmethodSweepActivity= ±SegmentedCodeCache StartAggressiveSweepingAt=
         SweeperThreshold= ±UseCodeAging ±UseCodeCacheFlushing",
    ),
    inert(
        "They tune HotSpot's archives of classes. [The cache](cache.md) needs no tuning.",
        "±AOTClassLinking AOTConfiguration=
         ±AllowArchivingWithJavaAgent ExtraSharedClassListFile= ±RecordDynamicDumpInfo ±RequireSharedSpaces
         SharedArchiveConfigFile= SharedBaseAddress= SharedClassListFile=
         SharedSymbolTableBucketSize= ±VerifySharedSpaces",
    ),
    inert(
        "Details of HotSpot's crash reports.",
        "±DumpReplayDataOnError ErrorLogTimeout= ±ExtensiveErrorReports FullGCHeapDumpLimit= ReplayDataFile=
         ±ShowMessageBoxOnError",
    ),
    inert(
        "Monitoring and diagnostic output that Peaberry does not produce.",
        "-verbose:jni -verbose:module -Xlog:async -Xlog:async:<mode> AsyncLogBufferSize= BCEATraceLevel= ±CITime
         ±DTraceAllocProbes ±DTraceMethodProbes ±DTraceMonitorProbes ±DebugNonSafepoints
         ±ExtendedDTraceProbes ±FlightRecorder ±JavaMonitorsInStackTrace
         LogClassLoadingCauseFor= NativeMemoryTracking= ±OmitStackTraceInFastThrow ±PerfAllowAtExitRegistration
         ±PerfBypassFileSystemCheck PerfDataMemorySize= PerfDataSamplingInterval= 
         PerfMaxStringConstLength= ±PrintAssembly ±PrintCodeCache ±PrintCodeCacheOnCompilation ±PrintConcurrentLocks
         ±PrintExtendedThreadInfo ±PrintHeapAtSIGBREAK ±PrintInlining ±PrintNMTStatistics ±PrintSharedDictionary
         ±PrintStringTableStatistics ±PrintTieredEvents ±SafepointTimeout SafepointTimeoutDelay= TraceJVMTI=
         ±UnlockDiagnosticVMOptions ±UnlockExperimentalVMOptions ±UseOprofile",
    ),
    inert(
        "Tuning of HotSpot's compilers.",
        "AVX3Threshold= AliasLevel= ±AlignVector ±AllowVectorizeOnDemand ±AlwaysCompileLoopMethods
         ArrayCopyLoadStoreMaxElem= ±BlockLayoutByFrequency BlockLayoutMinDiamondPercentage= ±BlockLayoutRotateLoops
         C1InlineStackLimit= C1MaxInlineLevel= C1MaxInlineSize= C1MaxRecursiveInlineLevel= C1MaxTrivialSize=
         ±C1OptimizeVirtualCallProfiling ±C1ProfileBranches ±C1ProfileCalls ±C1ProfileCheckcasts
         ±C1ProfileInlinedCalls ±C1ProfileVirtualCalls ±C1UpdateMethodData CICompilerCount= ±CICompilerCountPerCPU
         ±ClipInlining CompilationMode= CompileThreshold= CompileThresholdScaling=
         ±CompilerDirectivesIgnoreCompileCommands CompilerThreadPriority= CompilerThreadStackSize=
         ConditionalMoveLimit= ±DoReserveCopyInSuperWord ±DontCompileHugeMethods ±EagerJVMCI
         EliminateAllocationArraySizeLimit= ±EliminateAutoBox ±EliminateNestedLocks ±EnableJVMCI ±EnableJVMCIProduct
         EscapeAnalysisTimeout= ±EstimateArgEscape FreqInlineSize= IncreaseFirstTierCompileThresholdAt=
         ±IncrementalInline InlineDataFile= InlineSmallCode= ±InlineSynchronizedMethods InteriorEntryAlignment=
         InterpreterProfilePercentage= LiveNodeCountInliningCutoff= LoopOptsCount= LoopPercentProfileLimit=
         LoopStripMiningIter= LoopStripMiningIterShortLoop= LoopUnrollMin= ±LoopUnswitching MaxBCEAEstimateLevel=
         MaxBCEAEstimateSize= MaxInlineLevel= MaxInlineSize= MaxJumpTableSize= MaxJumpTableSparseness=
         MaxLabelRootDepth= MaxLoopPad= MaxNodeLimit= MaxRecursiveInlineLevel= MaxTrivialSize= MaxVectorSize=
         MinInliningThreshold= MinJumpTableSize= MultiArrayExpandLimit= NodeLimitFudgeFactor=
         NumberOfLoopInstrToAlign= OnStackReplacePercentage= ±OptimizeFill ±OptimizePtrCompare ±OptimizeStringConcat
         ±OptoBundling OptoLoopAlignment= ±OptoRegScheduling ±OptoScheduling ±PartialPeelAtUnsignedTests
         ±PartialPeelLoop PartialPeelNewPhiDelta= PerBytecodeTrapLimit= PerMethodTrapLimit= ±ProfileExceptionHandlers
         ±ProfileInterpreter ProfileMaturityPercentage= ±ReassociateInvariants ±ReduceBulkZeroing ±ReduceFieldZeroing
         ±ReduceInitialCardMarks ±RewriteBytecodes ±RewriteFrequentPairs ±SplitIfBlocks ±SuperWordLoopUnrollAnalysis
         ±SuperWordReductions Tier0BackedgeNotifyFreqLog= Tier0InvokeNotifyFreqLog= Tier0ProfilingStartPercentage=
         Tier23InlineeNotifyFreqLog= Tier2BackEdgeThreshold= Tier2BackedgeNotifyFreqLog= Tier2CompileThreshold=
         Tier2InvokeNotifyFreqLog= Tier3BackEdgeThreshold= Tier3BackedgeNotifyFreqLog= Tier3CompileThreshold=
         Tier3DelayOff= Tier3DelayOn= Tier3InvocationThreshold= Tier3InvokeNotifyFreqLog= Tier3LoadFeedback=
         Tier3MinInvocationThreshold= Tier4BackEdgeThreshold= Tier4CompileThreshold= Tier4InvocationThreshold=
         Tier4LoadFeedback= Tier4MinInvocationThreshold= TieredCompileTaskTimeout= TieredRateUpdateMaxTime=
         TieredRateUpdateMinTime= ±TimeLinearScan TrackedInitializationLimit= ±TrapBasedNullChecks
         ±TrapBasedRangeChecks ±TrustFinalNonStaticFields TypeProfileArgsLimit= TypeProfileLevel=
         TypeProfileMajorReceiverPercent= TypeProfileParmsLimit= TypeProfileSubTypeCheckCommonThreshold=
         TypeProfileWidth= ±UseAES ±UseAESCTRIntrinsics ±UseAESIntrinsics ±UseAddressNop ±UseBASE64Intrinsics
         ±UseBimorphicInlining ±UseCLMUL ±UseCMoveUnconditionally ±UseCountedLoopSafepoints ±UseCounterDecay
         ±UseCriticalCompilerThreadPriority ±UseDivMod ±UseDynamicNumberOfCompilerThreads ±UseFPUForSpilling
         ±UseFastJNIAccessors ±UseFastStosb ±UseFastUnorderedTimeStamps ±UseInterpreter ±UseJumpTables
         ±UseLoopCounter ±UseLoopInvariantCodeMotion ±UseNeon ±UseNewLongLShift ±UseOnlyInlinedBimorphic
         ±UseOptoBiasInlining ±UseProfiledLoopPredicate ±UseSIMDForMemoryOps ±UseSSE42Intrinsics UseSVE=
         ±UseStoreImmI16 ±UseSubwordForMaxVector ±UseTypeProfile ±UseTypeSpeculation ±UseUnalignedLoadStores
         ±UseVectorCmov ±UseXMMForArrayCopy ±UseXMMForObjInit ±UseXmmI2D ±UseXmmI2F ±UseXmmLoadAndClearUpper
         ±UseXmmRegToRegMoveAll ValueMapInitialSize= ValueMapMaxLoopSize= ValueSearchLimit=",
    ),
    inert(
        "HotSpot's object layout, locking, threads and other internals.",
        "±AdjustStackSizeForTLS ±AlwaysRestoreFPU ±CheckIntrinsics
         BiasedLockingBulkRebiasThreshold= BiasedLockingBulkRevokeThreshold= BiasedLockingDecayTime=
         BiasedLockingStartupDelay= ±CompactStrings ±CriticalJNINatives ±DontYieldALot ±EagerXrunInit
         ±ExecutingUnitTests ±FilterSpuriousWakeups ±ForceTimeHighResolution GuaranteedSafepointInterval=
         ±IgnoreEmptyClassPaths JavaPriority10_To_OSPriority= JavaPriority1_To_OSPriority=
         JavaPriority2_To_OSPriority= JavaPriority3_To_OSPriority= JavaPriority4_To_OSPriority=
         JavaPriority5_To_OSPriority= JavaPriority6_To_OSPriority= JavaPriority7_To_OSPriority=
         JavaPriority8_To_OSPriority= JavaPriority9_To_OSPriority= ±LoadExecStackDllInVMThread LockingMode=
         PerBytecodeRecompilationCutoff= PerMethodRecompilationCutoff=
         ±PreferContainerQuotaForCPUCount ±PreferInterpreterNativeStubs ±PreserveFramePointer RTMRetryCount=
         ±RegisterFinalizersAtInit ±RelaxAccessControlCheck ±RestoreMXCSROnJNICalls ±RestrictReservedStack
         StackRedPages= StackReservedPages= StackYellowPages= StringTableSize= ThreadPriorityPolicy=
         ±ThreadPriorityVerbose UnguardOnExecutionViolation= ±UseBiasedLocking ±UseCompactObjectHeaders
         ±UseCompressedClassPointers ±UseCompressedOops ±UseContainerCpuShares ±UseCriticalJavaThreadPriority
         ±UseEmptySlotsInSupers ±UseHeavyMonitors ±UseLinuxPosixThreadCPUClocks ±UseNotificationThread ±UseRTMDeopt
         ±UseRTMLocking ±UseSystemMemoryBarrier ±UseThreadPriorities UserThreadWaitAttemptsAtExit= VMThreadPriority=
         VMThreadStackSize=",
    ),
];
