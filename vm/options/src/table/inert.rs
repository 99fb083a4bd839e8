//! Options that are accepted and change nothing, because they tune or observe machinery that only HotSpot has.
//! Ignoring one must harm nobody: none sets a limit, changes what a program computes, or promises a file.
//!
//! These are the remaining flags of HotSpot 17, 21 and 25 on x86-64, diagnostic and experimental ones included. They
//! are listed by name so that a misspelt one is still refused.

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
         ±ClassUnloadingWithConcurrentMark ±DeferInitialCardMark ±EpsilonElasticTLAB ±EpsilonElasticTLABDecay
         EpsilonMaxTLABSize= EpsilonMinHeapExpand= EpsilonPrintHeapSteps= EpsilonTLABDecayTime=
         EpsilonTLABElasticity= EpsilonUpdateCountersStep= G1AdaptiveIHOPNumInitialSamples=
         G1ConcMarkStepDurationMillis= G1ConcRSHotCardLimit= G1ConcRSLogCacheSize= G1ConcRefinementGreenZone=
         G1ConcRefinementRedZone= G1ConcRefinementServiceIntervalMillis= G1ConcRefinementThreads=
         G1ConcRefinementThresholdStep= G1ConcRefinementYellowZone= G1ConfidencePercent=
         ±G1EagerReclaimHumongousObjects ±G1EagerReclaimHumongousObjectsWithStaleRefs G1EagerReclaimRemSetThreshold=
         G1ExpandByPercentOfAvailable= G1HeapRegionSize= G1HeapWastePercent= G1LastPLABAverageOccupancy=
         G1MaxNewSizePercent= G1MixedGCCountTarget= G1MixedGCLiveThresholdPercent= G1NewSizePercent=
         G1NumCardsCostSampleThreshold= G1NumCodeRootsCostSampleThreshold= G1NumCollectionsKeepPinned=
         G1OldCSetGroupSize= G1OldCSetRegionThresholdPercent= G1PeriodicGCInterval= ±G1PeriodicGCInvokesConcurrent
         G1PeriodicGCSystemLoadThreshold= G1RSetRegionEntries= G1RSetSparseRegionEntries=
         G1RSetUpdatingPauseTimePercent= G1RebuildRemSetChunkSize= G1RefProcDrainInterval=
         G1RemSetArrayOfCardsEntries= G1RemSetCoarsenHowlBitmapToHowlFullPercent= G1RemSetCoarsenHowlToFullPercent=
         G1RemSetFreeMemoryKeepExcessRatio= G1RemSetFreeMemoryRescheduleDelayMillis=
         G1RemSetFreeMemoryStepDurationMillis= G1RemSetHowlMaxNumBuckets= G1RemSetHowlNumBuckets= G1ReservePercent=
         G1RestoreRetainedRegionChunksPerWorker= G1RetainRegionLiveThresholdPercent=
         G1SATBBufferEnqueueingThresholdPercent= G1SATBBufferSize= G1SummarizeRSetStatsPeriod= G1UpdateBufferSize=
         ±G1UseAdaptiveConcRefinement ±G1UseAdaptiveIHOP ±G1UseConcRefinement ±G1UsePreventiveGC
         ±G1UseReferencePrecleaning ±G1VerifyHeapRegionCodeRoots ±G1VerifyRSetsDuringFullGC GCCardSizeInBytes=
         GCDrainStackTargetSize= GCHeapFreeLimit= GCLockerEdenExpansionPercent= GCLockerRetryAllocationCount=
         ±GCParallelVerificationEnabled GCPauseIntervalMillis= GCTimeLimit= GCTimeRatio= HeapBaseMinAddress=
         HeapFirstMaximumCompactionCount= HeapMaximumCompactionInterval= HeapSearchSteps= HeapSizePerGCThread=
         InitialSurvivorRatio= InitialTenuringThreshold= InitiatingHeapOccupancyPercent=
         ±InjectGCWorkerCreationFailure LargePageHeapSizeThreshold= LargePageSizeInBytes= MarkStackSize=
         MarkStackSizeMax= MarkSweepAlwaysCompactCount= MarkSweepDeadRatio= MaxGCMinorPauseMillis= MaxHeapFreeRatio=
         MaxTenuringThreshold= MinHeapDeltaBytes= MinHeapFreeRatio= MinSurvivorRatio= MinTLABSize=
         NUMAChunkResizeWeight= NUMAInterleaveGranularity= NUMAPageScanRate= NUMASpaceResizeRate= ±NUMAStats
         ±NeverActAsServerClassMachine ±NeverTenure NewRatio= NewSize= NewSizeThreadIncrease= NonNMethodCodeHeapSize=
         NonProfiledCodeHeapSize= ObjectCountCutOffPercent= OldPLABSize= OldSize= PLABWeight= ±PSChunkLargeArrays
         ParGCArrayScanChunk= ParGCCardsPerStrideChunk= ParallelGCBufferWastePct= ParallelOldDeadWoodLimiterMean=
         ParallelOldDeadWoodLimiterStdDev= ±ParallelRefProcBalancingEnabled ±ParallelRefProcEnabled PausePadding=
         PreTouchParallelChunkSize= PrefetchCopyIntervalInBytes= PrefetchFieldsAhead= PrefetchScanIntervalInBytes=
         PretenureSizeThreshold= ProcessDistributionStride= ProfiledCodeHeapSize= PromotedPadding=
         QueuedAllocationWarningCount= RefDiscoveryPolicy= ReferencesPerThread= ±ResizePLAB ±ResizeTLAB
         ±ScavengeBeforeFullGC ScavengeRootsInCode= ShenandoahAdaptiveDecayFactor=
         ShenandoahAdaptiveInitialConfidence= ShenandoahAdaptiveInitialSpikeThreshold=
         ShenandoahAdaptiveSampleFrequencyHz= ShenandoahAdaptiveSampleSizeSeconds= ShenandoahAgingCyclePeriod=
         ±ShenandoahAllocFailureALot ShenandoahAllocSpikeFactor= ShenandoahAllocationThreshold=
         ±ShenandoahAllowOldMarkingPreemption ±ShenandoahAlwaysClearSoftRefs ±ShenandoahCASBarrier
         ±ShenandoahCardBarrier ±ShenandoahCloneBarrier ShenandoahCoalesceChance=
         ShenandoahControlIntervalAdjustPeriod= ShenandoahControlIntervalMax= ShenandoahControlIntervalMin=
         ShenandoahCriticalFreeThreshold= ±ShenandoahDegeneratedGC ShenandoahDoNotIgnoreGrowthAfterYoungCycles=
         ±ShenandoahElasticTLAB ShenandoahEvacReserve= ±ShenandoahEvacReserveOverflow ShenandoahEvacWaste=
         ShenandoahExpediteMixedThreshold= ShenandoahExpeditePromotionsThreshold= ShenandoahFullGCThreshold=
         ShenandoahGCHeuristics= ShenandoahGCMode= ShenandoahGarbageThreshold=
         ±ShenandoahGenerationalAdaptiveTenuring ±ShenandoahGenerationalCensusAtEvac
         ±ShenandoahGenerationalCensusIgnoreOlderCohorts ShenandoahGenerationalHumongousReserve=
         ShenandoahGenerationalMaxTenuringAge= ShenandoahGenerationalMinTenuringAge=
         ShenandoahGenerationalTenuringCohortPopulationThreshold=
         ShenandoahGenerationalTenuringMortalityRateThreshold= ShenandoahGuaranteedGCInterval=
         ShenandoahGuaranteedOldGCInterval= ShenandoahGuaranteedYoungGCInterval= ±ShenandoahHumongousMoves
         ShenandoahHumongousThreshold= ±ShenandoahIUBarrier ShenandoahIgnoreGarbageThreshold=
         ShenandoahIgnoreOldGrowthBelowPercentage= ShenandoahImmediateThreshold=
         ±ShenandoahImplicitGCInvokesConcurrent ShenandoahInitFreeThreshold= ShenandoahLearningSteps=
         ±ShenandoahLoadRefBarrier ±ShenandoahLoopOptsAfterExpansion ShenandoahMarkLoopStride=
         ShenandoahMarkScanPrefetch= ShenandoahMaxRegionSize= ShenandoahMaxSATBBufferFlushes=
         ShenandoahMaxYoungPercentage= ShenandoahMinFreeThreshold= ShenandoahMinOldGenGrowthPercent=
         ShenandoahMinRegionSize= ShenandoahMinYoungPercentage= ShenandoahMinimumOldTimeMs= ±ShenandoahNMethodBarrier
         ShenandoahNoProgressThreshold= ±ShenandoahOOMDuringEvacALot ShenandoahOldCompactionReserve=
         ShenandoahOldEvacRatioPercent= ShenandoahOldEvacWaste= ShenandoahOldGarbageThreshold= ±ShenandoahPacing
         ShenandoahPacingCycleSlack= ShenandoahPacingIdleSlack= ShenandoahPacingMaxDelay= ShenandoahPacingSurcharge=
         ShenandoahParallelRegionStride= ShenandoahPromoEvacWaste= ±ShenandoahRegionSampling
         ShenandoahRegionSamplingRate= ShenandoahRegionSize= ±ShenandoahSATBBarrier ShenandoahSATBBufferSize=
         ±ShenandoahSelfFixing ±ShenandoahStackWatermarkBarrier ±ShenandoahSuspendibleWorkers
         ShenandoahTargetNumRegions= ±ShenandoahUncommit ShenandoahUncommitDelay= ShenandoahUnloadClassesFrequency=
         ±ShenandoahVerify ShenandoahVerifyLevel= ±ShrinkHeapInSteps StringDeduplicationAgeThreshold=
         StringDeduplicationCleanupDeadMinimum= StringDeduplicationCleanupDeadPercent=
         StringDeduplicationGrowTableLoad= StringDeduplicationHashSeed= StringDeduplicationInitialTableSize=
         ±StringDeduplicationResizeALot StringDeduplicationShrinkTableLoad= StringDeduplicationTargetTableLoad=
         SurvivorPadding= SurvivorRatio= TLABAllocationWeight= TLABRefillWasteFraction= TLABSize= ±TLABStats
         TLABWasteIncrement= TLABWasteTargetPercent= TargetPLABWastePct= TargetSurvivorRatio=
         TenuredGenerationSizeIncrement= TenuredGenerationSizeSupplement= TenuredGenerationSizeSupplementDecay=
         ThresholdTolerance= TrimNativeHeapInterval= ±UseAdaptiveGenerationSizePolicyAtMajorCollection
         ±UseAdaptiveGenerationSizePolicyAtMinorCollection ±UseAdaptiveNUMAChunkSizing
         ±UseAdaptiveSizeDecayMajorGCCost ±UseAdaptiveSizePolicy ±UseAdaptiveSizePolicyFootprintGoal
         ±UseAdaptiveSizePolicyWithSystemGC ±UseCondCardMark ±UseDynamicNumberOfGCThreads ±UseEpsilonGC ±UseG1GC
         ±UseGCOverheadLimit ±UseHugeTLBFS ±UseLargePages ±UseLargePagesIndividualAllocation ±UseMadvPopulateWrite
         ±UseMaximumCompactionOnSystemGC ±UseNUMA ±UseNUMAInterleaving ±UsePSAdaptiveSurvivorSizePolicy
         ±UseParallelGC ±UseSHM ±UseSerialGC ±UseShenandoahGC ±UseStringDeduplication ±UseTLAB ±UseZGC
         ±VerifyBeforeExit ±VerifyBeforeIteration ±VerifyDuringGC ±VerifyDuringStartup VerifyGCLevel=
         VerifyGCStartAt= VerifyGCType= ±VerifyObjectStartArray ±VerifyRememberedSets VerifySubSet=
         WorkStealingHardSpins= WorkStealingSleepMillis= WorkStealingSpinToYieldRatio= WorkStealingYieldsBeforeSleep=
         YoungGenerationSizeIncrement= YoungGenerationSizeSupplement= YoungGenerationSizeSupplementDecay=
         YoungPLABSize= ZAllocationSpikeTolerance= ZAsyncUnmappingLimit= ±ZBufferStoreBarriers ZCollectionInterval=
         ZCollectionIntervalMajor= ZCollectionIntervalMinor= ±ZCollectionIntervalOnly ZFragmentationLimit=
         ±ZGenerational ZIndexDistributorStrategy= ZMarkStackSpaceLimit= ZOldGCThreads= ±ZProactive
         ZStatisticsInterval= ±ZStressFastMediumPageAllocation ±ZStressRelocateInPlace ZTenuringThreshold= ±ZUncommit
         ZUncommitDelay= ±ZUseMediumPageSizeRange ±ZVerifyForwarding ±ZVerifyMarking ±ZVerifyObjects
         ±ZVerifyRemembered ±ZVerifyRoots ±ZVerifyViews ZYoungCompactionLimit= ZYoungGCThreads= ±ZeroTLAB",
    ),
    inert(
        "Tuning of the spaces for classes and code. Both are freed with their loader.",
        "CodeCacheExpansionSize= CodeCacheMinBlockLength= CodeCacheSegmentSize= CompressedClassSpaceSize=
         InitialCodeCacheSize= InlineCacheBufferSize= MaxMetaspaceExpansion= MaxMetaspaceFreeRatio=
         ±MetaspaceGuardAllocations ±MetaspaceHandleDeallocations MetaspaceReclaimPolicy= MetaspaceSize=
         ±MethodFlushing MinMetaspaceExpansion= MinMetaspaceFreeRatio= MinPassesBeforeFlush= NmethodSweepActivity=
         ±SegmentedCodeCache StartAggressiveSweepingAt= SweeperThreshold= ±UseCodeAging ±UseCodeCacheFlushing",
    ),
    inert(
        "They tune HotSpot's archives of classes. [The cache](cache.md) needs no tuning.",
        "±AOTAdapterCaching ±AOTCacheParallelRelocation ±AOTClassLinking AOTCodeMaxSize= ±AOTCompileEagerly
         AOTConfiguration= ±AOTInvokeDynamicLinking ±AOTPrintTrainingInfo ±AOTRecordTraining ±AOTReplayTraining
         ±AOTStubCaching ±AOTVerifyTrainingData ±AbortVMOnAOTCodeFailure ±AllowArchivingWithJavaAgent
         ArchiveRelocationMode= ExtraSharedClassListFile= ±RecordDynamicDumpInfo ±RequireSharedSpaces
         SharedArchiveConfigFile= SharedBaseAddress= SharedClassListFile= SharedSymbolTableBucketSize=
         VerifyArchivedFields= ±VerifySharedSpaces",
    ),
    inert(
        "Details of HotSpot's crash reports.",
        "±DumpPrivateMappingsInCore ±DumpReplayDataOnError ±DumpSharedMappingsInCore ErrorLogPrintCodeLimit=
         ±ErrorLogSecondaryErrorDetails ErrorLogTimeout= ±ExtensiveErrorReports FullGCHeapDumpLimit= ±LogEvents
         LogEventsBufferEntries= ReplayDataFile= ±ReplayIgnoreInitErrors ±ReplayReduce ReplaySuppressInitializers=
         ±ShowMessageBoxOnError ±ShowRegistersOnAssert",
    ),
    inert(
        "Monitoring and diagnostic output that Peaberry does not produce.",
        "-verbose:jni -verbose:module -Xlog:async -Xlog:async:<mode> AsyncLogBufferSize= BCEATraceLevel=
         ±CIPrintCompileQueue ±CIPrintCompilerName ±CITime ±CompilerDirectivesPrint ±DTraceAllocProbes
         ±DTraceMethodProbes ±DTraceMonitorProbes ±DebugNonSafepoints ±ExtendedDTraceProbes ±FlightRecorder
         ±JVMCIPrintProperties ±JavaMonitorsInStackTrace LogClassLoadingCauseFor= ±LogTouchedMethods
         NativeMemoryTracking= ±OmitStackTraceInFastThrow ±PerfAllowAtExitRegistration ±PerfBypassFileSystemCheck
         PerfDataMemorySize= PerfDataSamplingInterval= PerfMaxStringConstLength= ±PrintAdapterHandlers ±PrintAssembly
         PrintAssemblyOptions= ±PrintBiasedLockingStatistics ±PrintBootstrap ±PrintCodeCache
         ±PrintCodeCacheOnCompilation ±PrintCodeHeapAnalytics ±PrintCompilation2 ±PrintCompilerMemoryStatisticsAtExit
         ±PrintConcurrentLocks ±PrintExtendedThreadInfo ±PrintHeapAtSIGBREAK ±PrintInlining ±PrintInterpreter
         ±PrintIntrinsics ±PrintMemoryMapAtExit ±PrintMetaspaceStatisticsAtExit ±PrintMethodData
         ±PrintMethodFlushingStatistics ±PrintMethodHandleStubs ±PrintNMTStatistics ±PrintNMethods
         ±PrintNativeNMethods ±PrintOptoAssembly ±PrintPreciseBiasedLockingStatistics
         ±PrintPreciseRTMLockingStatistics ±PrintSharedDictionary ±PrintSignatureHandlers ±PrintStringTableStatistics
         ±PrintStubCode ±PrintTieredEvents ±PrintTouchedMethodsAtExit ±PrintVMInfoAtExit ±SafepointTimeout
         SafepointTimeoutDelay= ±SerializeVMOutput ±TraceCompilerThreads ±TraceDeoptimization TraceJVMTI=
         ±TraceSpilling ±TraceTypeProfile ±UnlockDiagnosticVMOptions ±UnlockExperimentalVMOptions ±UseOprofile",
    ),
    inert(
        "Tuning of HotSpot's compilers.",
        "AVX3Threshold= ±AggressiveUnboxing AliasLevel= ±AlignVector ±AllowVectorizeOnDemand
         ±AlwaysCompileLoopMethods ±AlwaysRecordEvolDependencies ArrayCopyLoadStoreMaxElem=
         ArrayOperationPartialInlineSize= AutoVectorizationOverrideProfitability= ±BlockLayoutByFrequency
         BlockLayoutMinDiamondPercentage= ±BlockLayoutRotateLoops C1InlineStackLimit= C1MaxInlineLevel=
         C1MaxInlineSize= C1MaxRecursiveInlineLevel= C1MaxTrivialSize= ±C1OptimizeVirtualCallProfiling
         ±C1ProfileBranches ±C1ProfileCalls ±C1ProfileCheckcasts ±C1ProfileInlinedCalls ±C1ProfileVirtualCalls
         ±C1UpdateMethodData CICompilerCount= ±CICompilerCountPerCPU ±CaptureBailoutInformation ±ClipInlining
         CodeEntryAlignment= CompilationMode= CompileThreshold= CompileThresholdScaling=
         ±CompilerDirectivesIgnoreCompileCommands CompilerDirectivesLimit= CompilerThreadPriority=
         CompilerThreadStackSize= ConditionalMoveLimit= ±DebugInlinedCalls ±DelayCompilerStubsGeneration
         ±DeoptimizeNMethodBarriersALot ±DeoptimizeOnAllocationException ±DoReserveCopyInSuperWord
         DominatorSearchLimit= ±DontCompileHugeMethods ±DuplicateBackedge ±EagerJVMCI
         EliminateAllocationArraySizeLimit= EliminateAllocationFieldsLimit= ±EliminateAutoBox ±EliminateNestedLocks
         ±EnableJVMCI ±EnableJVMCIProduct ±EnableVectorAggressiveReboxing ±EnableVectorReboxing ±EnableVectorSupport
         ±EnableX86ECoreOpts EscapeAnalysisTimeout= ±EstimateArgEscape ±ExpandSubTypeCheckAtParseTime
         ±FoldStableValues ±ForceUnreachable FreqInlineSize= HotMethodDetectionLimit= ±IdealizeClearArrayNode
         ±ImplicitNullChecks IncreaseFirstTierCompileThresholdAt= ±IncrementalInline ±IncrementalInlineForceCleanup
         ±IncrementalInlineMH ±IncrementalInlineVirtual InitArrayShortSize= ±InlineArrayCopy ±InlineClassNatives
         InlineDataFile= InlineFrequencyCount= InlineFrequencyRatio= ±InlineMathNatives ±InlineNIOCheckIndex
         ±InlineNatives ±InlineObjectCopy ±InlineObjectHash ±InlineReflectionGetCallerClass
         ±InlineSecondarySupersTest InlineSmallCode= ±InlineSynchronizedMethods ±InlineThreadNatives ±InlineUnsafeOps
         ±IntelJccErratumMitigation InteriorEntryAlignment= InterpreterProfilePercentage= JVMCICompilerIdleDelay=
         JVMCICounterSize= ±JVMCICountersExcludeCompiler JVMCIEventLogLevel= JVMCIHostThreads= JVMCILibDumpJNIConfig=
         JVMCILibPath= JVMCINMethodSizeLimit= JVMCINativeLibraryErrorFile= JVMCINativeLibraryThreadFraction=
         JVMCIThreads= JVMCIThreadsPerNativeLibraryRuntime= JVMCITraceLevel= ±LibJVMCICompilerThreadHidden
         LiveNodeCountInliningCutoff= ±LoopMultiversioning LoopOptsCount= LoopPercentProfileLimit=
         LoopStripMiningIter= LoopStripMiningIterShortLoop= LoopUnrollMin= ±LoopUnswitching MaxBCEAEstimateLevel=
         MaxBCEAEstimateSize= MaxInlineLevel= MaxInlineSize= MaxJumpTableSize= MaxJumpTableSparseness=
         MaxLabelRootDepth= MaxLoopPad= MaxNodeLimit= MaxRecursiveInlineLevel= MaxTrivialSize= MaxVectorSize=
         ±MergeStores MinInlineFrequencyRatio= MinInliningThreshold= MinJumpTableSize= MultiArrayExpandLimit=
         NodeLimitFudgeFactor= NumberOfLoopInstrToAlign= OnStackReplacePercentage= ±OptimizeExpensiveOps
         ±OptimizeFill ±OptimizePtrCompare ±OptimizeStringConcat ±OptimizeUnstableIf ±OptoBundling OptoLoopAlignment=
         ±OptoRegScheduling ±OptoScheduling ±PartialPeelAtUnsignedTests ±PartialPeelLoop PartialPeelNewPhiDelta=
         PerBytecodeTrapLimit= PerMethodSpecTrapLimit= PerMethodTrapLimit= ±PostLoopMultiversioning
         ±ProfileDynamicTypes ±ProfileExceptionHandlers ±ProfileInterpreter ProfileMaturityPercentage= RTMAbortRatio=
         RTMAbortThreshold= RTMLockingCalculationDelay= RTMLockingThreshold= RTMSpinLoopCount= RTMTotalCountIncrRate=
         ±ReassociateInvariants ±ReduceAllocationMerges ±ReduceBulkZeroing ±ReduceFieldZeroing
         ±ReduceInitialCardMarks ±ReduceNumberOfCompilerThreads RepeatCompilation= ±RewriteBytecodes
         ±RewriteFrequentPairs ±SkipTier2IfPossible SpecTrapLimitExtraEntries= ±SpecialArraysEquals
         ±SpecialEncodeISOArray ±SpecialStringCompareTo ±SpecialStringEquals ±SpecialStringIndexOf ±SplitIfBlocks
         ±StressCCP ±StressCodeAging ±StressGCM ±StressIGVN ±StressIncrementalInlining ±StressLCM
         ±StressMacroExpansion StressSeed= ±StressUnstableIfTraps SuperWordAutomaticAlignment=
         ±SuperWordLoopUnrollAnalysis ±SuperWordReductions SuperWordStoreToLoadForwardingFailureDetection=
         Tier0BackedgeNotifyFreqLog= Tier0Delay= Tier0InvokeNotifyFreqLog= Tier0ProfileDelayFactor=
         Tier0ProfilingStartPercentage= Tier23InlineeNotifyFreqLog= Tier2BackEdgeThreshold=
         Tier2BackedgeNotifyFreqLog= Tier2CompileThreshold= Tier2InvokeNotifyFreqLog= Tier2ProfileDelayFactor=
         Tier3BackEdgeThreshold= Tier3BackedgeNotifyFreqLog= Tier3CompileThreshold= Tier3DelayOff= Tier3DelayOn=
         Tier3InvocationThreshold= Tier3InvokeNotifyFreqLog= Tier3LoadFeedback= Tier3MinInvocationThreshold=
         Tier4BackEdgeThreshold= Tier4CompileThreshold= Tier4InvocationThreshold= Tier4LoadFeedback=
         Tier4MinInvocationThreshold= TieredCompileTaskTimeout= TieredOldPercentage= TieredRateUpdateMaxTime=
         TieredRateUpdateMinTime= ±TimeLinearScan TrackedInitializationLimit= ±TrapBasedNullChecks
         ±TrapBasedRangeChecks ±TrustFinalNonStaticFields TypeProfileArgsLimit= TypeProfileLevel=
         TypeProfileMajorReceiverPercent= TypeProfileParmsLimit= TypeProfileSubTypeCheckCommonThreshold=
         TypeProfileWidth= ±UseAES ±UseAESCTRIntrinsics ±UseAESIntrinsics ±UseAPX ±UseAddressNop
         ±UseAdler32Intrinsics ±UseBASE64Intrinsics ±UseBimorphicInlining ±UseCLMUL ±UseCMoveUnconditionally
         ±UseCRC32CIntrinsics ±UseCRC32Intrinsics ±UseChaCha20Intrinsics ±UseCharacterCompareIntrinsics
         ±UseCopySignIntrinsic ±UseCountedLoopSafepoints ±UseCounterDecay ±UseCriticalCompilerThreadPriority
         ±UseDilithiumIntrinsics ±UseDivMod ±UseDynamicNumberOfCompilerThreads ±UseFPUForSpilling
         ±UseFastJNIAccessors ±UseFastStosb ±UseFastUnorderedTimeStamps ±UseGHASHIntrinsics ±UseIncDec
         ±UseInlineDepthForSpeculativeTypes ±UseIntPolyIntrinsics ±UseInterpreter ±UseJVMCINativeLibrary
         ±UseJumpTables ±UseKNLSetting ±UseKyberIntrinsics ±UseLibmIntrinsic ±UseLoopCounter
         ±UseLoopInvariantCodeMotion ±UseMD5Intrinsics ±UseMathExactIntrinsics ±UseMontgomeryMultiplyIntrinsic
         ±UseMontgomerySquareIntrinsic ±UseMulAddIntrinsic ±UseMultiplyToLenIntrinsic ±UseNeon ±UseNewLongLShift
         ±UseOnlyInlinedBimorphic ±UseOptoBiasInlining ±UsePoly1305Intrinsics ±UseProfiledLoopPredicate
         ±UseRTMForStackLocks ±UseRTMXendForLockBusy ±UseSHA1Intrinsics ±UseSHA256Intrinsics ±UseSHA3Intrinsics
         ±UseSHA512Intrinsics ±UseSIMDForMemoryOps ±UseSSE42Intrinsics UseSVE= ±UseSignumIntrinsic
         ±UseSquareToLenIntrinsic ±UseStoreImmI16 ±UseStoreStoreForCtor ±UseSubwordForMaxVector ±UseSwitchProfiling
         ±UseTypeProfile ±UseTypeSpeculation ±UseUnalignedLoadStores ±UseVectorCmov ±UseVectorMacroLogic
         ±UseVectorStubs ±UseVectorizedHashCodeIntrinsic ±UseVtableBasedCHA ±UseXMMForArrayCopy ±UseXMMForObjInit
         ±UseXmmI2D ±UseXmmI2F ±UseXmmLoadAndClearUpper ±UseXmmRegToRegMoveAll ValueMapInitialSize=
         ValueMapMaxLoopSize= ValueSearchLimit= VerifyConstraintCasts= ±VerifyReceiverTypes X86ICacheSync=",
    ),
    inert(
        "HotSpot's object layout, locking, threads and other internals.",
        "±AdjustStackSizeForTLS ±AlwaysAtomicAccesses ±AlwaysRestoreFPU ArrayAllocatorMallocLimit=
         AsyncDeflationInterval= AvgMonitorsPerThreadEstimate= BiasedLockingBulkRebiasThreshold=
         BiasedLockingBulkRevokeThreshold= BiasedLockingDecayTime= BiasedLockingStartupDelay= ±CheckIntrinsics
         ±CompactStrings ±CriticalJNINatives ±DisablePrimordialThreadGuardPages ±DoJVMTIVirtualThreadTransitions
         ±DontYieldALot ±DynamicallyResizeSystemDictionaries ±EagerXrunInit ±EnableThreadSMRStatistics
         ±ExecutingUnitTests ±FilterSpuriousWakeups ±ForceTimeHighResolution GuaranteedAsyncDeflationInterval=
         GuaranteedSafepointInterval= ±HandshakeALot HandshakeTimeout= ±IgnoreEmptyClassPaths
         JavaPriority10_To_OSPriority= JavaPriority1_To_OSPriority= JavaPriority2_To_OSPriority=
         JavaPriority3_To_OSPriority= JavaPriority4_To_OSPriority= JavaPriority5_To_OSPriority=
         JavaPriority6_To_OSPriority= JavaPriority7_To_OSPriority= JavaPriority8_To_OSPriority=
         JavaPriority9_To_OSPriority= LightweightFastLockingSpins= ±LoadExecStackDllInVMThread LockingMode=
         MonitorDeflationMax= MonitorUnlinkBatch= MonitorUsedDeflationThreshold= NoAsyncDeflationProgressMax=
         PerBytecodeRecompilationCutoff= PerMethodRecompilationCutoff= ±PreferContainerQuotaForCPUCount
         ±PreferInterpreterNativeStubs ±PreserveFramePointer RTMRetryCount= ±RegisterFinalizersAtInit
         ±RelaxAccessControlCheck ±RestoreMXCSROnJNICalls ±RestrictReservedStack ±SafepointALot
         ServiceThreadCleanupInterval= StackRedPages= StackReservedPages= StackYellowPages= ±StressLdcRewrite
         ±StressSecondarySupers StringTableSize= SymbolTableSize= ±THPStackMitigation ThreadPriorityPolicy=
         ±ThreadPriorityVerbose TimerSlack= UnguardOnExecutionViolation= ±UseBiasedLocking ±UseCompactObjectHeaders
         ±UseCompressedClassPointers ±UseCompressedOops ±UseContainerCpuShares ±UseCpuAllocPath
         ±UseCriticalJavaThreadPriority ±UseEmptySlotsInSupers ±UseHeavyMonitors ±UseLinuxPosixThreadCPUClocks
         ±UseNewCode ±UseNewCode2 ±UseNewCode3 ±UseNotificationThread ±UseObjectMonitorTable ±UseRTMDeopt
         ±UseRTMLocking ±UseSecondarySupersCache ±UseSecondarySupersTable ±UseSystemMemoryBarrier
         ±UseThreadPriorities ±UseThreadsLockThrottleLock ±UseUnalignedAccesses UserThreadWaitAttemptsAtExit=
         ±VMContinuations VMThreadPriority= VMThreadStackSize= ±VerifyAdapterCalls ±VerifyMethodHandles
         ±VerifySecondarySupers ±VerifyStringTableAtExit",
    ),
];
