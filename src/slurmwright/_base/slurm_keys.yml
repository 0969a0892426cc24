---
# The keys that Slurm 22.05 to 26.05 accept, by the kind of value that each takes (see values.py).
# `added` and `removed` give the first release with and without a key; a key that Slurm still parses but
# ignores counts as removed.
slurm:
  kinds:
    enforcement: [EnforcePartLimits]
    flag: [GroupUpdateForce, JobFileAppend, JobRequeue, KillOnBadExit]
    memory: [DefMemPerCPU, DefMemPerGPU, DefMemPerNode, MaxMemPerCPU, MaxMemPerNode]
    preemption: [PreemptMode]
    number: [
      DefCPUPerGPU, EpilogMsgTime, FirstJobId, JobCompPort, KeepAliveTime, MaxArraySize, MaxBatchRequeue,
      MaxDBDMsgs, MaxJobCount, MaxJobId, MaxNodeCount, MaxStepCount, MinJobAge, PriorityWeightAge,
      PriorityWeightAssoc, PriorityWeightFairshare, PriorityWeightJobSize, PriorityWeightPartition,
      PriorityWeightQOS, SlurmdPort,
    ]
    path: [
      SlurmctldLogFile, SlurmctldPidFile, SlurmdLogFile, SlurmdPidFile, SlurmdSpoolDir, SlurmSchedLogFile,
      StateSaveLocation,
    ]
    phrase: [AccountingStoragePass, InteractiveStepOptions, JobCompPass, RebootProgram]
    short: [
      AccountingStoragePort, AcctGatherNodeFreq, BatchStartTimeout, CompleteWait, EioTimeout, EpilogTimeout,
      ExtSensorsFreq, FairShareDampeningFactor, GetEnvTimeout, GroupUpdateTime, HealthCheckInterval,
      HealthCheckTimeout, InactiveLimit, KillWait, MaxTasksPerNode, MessageTimeout, OverTimeLimit,
      PrologEpilogTimeout, PrologTimeout, PropagatePrioProcess, ResumeRate, ResumeTimeout, ResvOverRun,
      ReturnToService, SchedulerTimeSlice, SlurmctldTimeout, SlurmdTimeout, SlurmSchedLogLevel, SuspendRate,
      SuspendTimeout, TCPTimeout, TreeWidth, UnkillableStepTimeout, VSizeFactor, WaitTime,
    ]
    switch: [AllowSpecResourcesUsage, DisableRootJobs, PriorityFavorSmall, TrackWCKey, UsePAM]
    text: [
      AccountingStorageBackupHost, AccountingStorageEnforce, AccountingStorageExternalHost,
      AccountingStorageHost, AccountingStorageParameters, AccountingStorageTRES, AccountingStorageType,
      AccountingStorageUser, AccountingStoreFlags, AcctGatherEnergyType, AcctGatherFilesystemType,
      AcctGatherInfinibandType, AcctGatherInterconnectType, AcctGatherProfileType, AuthAltParameters,
      AuthAltTypes, AuthInfo, AuthType, BcastExclude, BcastParameters, BurstBufferParameters, BurstBufferType,
      CertgenParameters, CertgenType, CertmgrParameters, CertmgrType, CliFilterParameters, CliFilterPlugins,
      ClusterName, CommunicationParameters, CoreSpecPlugin, CpuFreqDef, CpuFreqGovernors, CredType,
      DataParserParameters, DebugFlags, DependencyParameters, Epilog, EpilogSlurmctld, ExtSensorsType,
      FederationParameters, GpuFreqDef, GresTypes, HashPlugin, HealthCheckNodeState, HealthCheckProgram,
      HttpParserType, JobAcctGatherFrequency, JobAcctGatherParams, JobAcctGatherType, JobCompHost, JobCompLoc,
      JobCompParams, JobCompPassScript, JobCompType, JobCompUser, JobContainerType, JobCredentialPrivateKey,
      JobCredentialPublicCertificate, JobSubmitPlugins, LaunchParameters, LaunchType, LicenseParameters,
      Licenses, LogTimeFormat, MailDomain, MailProg, MCSParameters, MCSPlugin, MetricsAuthUsers,
      MetricsParameters, MetricsType, MpiDefault, MpiParams, NamespaceType, NodeFeaturesPlugins, PluginDir,
      PlugStackConfig, PowerAction, PowerParameters, PowerPlugin, PreemptParameters, PreemptType,
      PrEpParameters, PrEpPlugins, PriorityFlags, PriorityParameters, PrioritySiteFactorParameters,
      PrioritySiteFactorPlugin, PriorityType, PriorityUsageResetPeriod, PriorityWeightTRES, PrivateData,
      ProctrackType, Prolog, PrologFlags, PrologSlurmctld, PropagateResourceLimits,
      PropagateResourceLimitsExcept, ReconfigFlags, RequeueExit, RequeueExitHold, ResumeFailProgram,
      ResumeProgram, ResvEpilog, ResvProlog, RoutePlugin, SbcastParameters, SchedulerParameters,
      SchedulerType, ScronParameters, SelectType, SelectTypeParameters, SlurmctldAddr, SlurmctldDebug,
      SlurmctldHost, SlurmctldHttpAuthParameters, SlurmctldParameters, SlurmctldPlugstack, SlurmctldPort,
      SlurmctldPrimaryOffProg, SlurmctldPrimaryOnProg, SlurmctldSyslogDebug, SlurmdDebug,
      SlurmdHttpAuthParameters, SlurmdParameters, SlurmdSyslogDebug, SlurmdUser, SlurmUser, SrunEpilog,
      SrunPortRange, SrunProlog, SuspendExcNodes, SuspendExcParts, SuspendExcStates, SuspendProgram,
      SuspendTime, SwitchParameters, SwitchType, TaskEpilog, TaskPlugin, TaskPluginParam, TaskProlog,
      TLSParameters, TLSType, TmpFS, TopologyParam, TopologyPlugin, UnkillableStepProgram, UrlParserType,
      X11Parameters,
    ]
    time: [PreemptExemptTime, PriorityCalcPeriod, PriorityDecayHalfLife, PriorityMaxAge]
  aliases: {CryptoType: CredType}
  added:
    "23.02": [MaxBatchRequeue, PreemptParameters, SuspendExcStates]
    "24.05": [HashPlugin, TLSParameters, TLSType]
    "24.11": [CertmgrParameters, CertmgrType, DataParserParameters]
    "25.05": [CertgenParameters, CertgenType, EpilogTimeout, PrologTimeout]
    "25.11": [
      CliFilterParameters, HttpParserType, JobCompPassScript, MetricsType, NamespaceType, UrlParserType,
    ]
    "26.05": [
      HealthCheckTimeout, LicenseParameters, MetricsAuthUsers, MetricsParameters, PowerAction,
      SlurmctldHttpAuthParameters, SlurmdHttpAuthParameters,
    ]
  removed:
    "15.08": [DynAllocPort]
    "17.11": [SlurmdPlugstack]
    "20.02": [FastSchedule]
    "20.11": [SallocDefaultCommand, AccountingStorageLoc, ChosLoc, Layouts, MsgAggregationParams]
    "21.08": [
      AccountingStoreJobComment, MemLimitEnforce, CacheGroups, CheckpointType, JobCheckpointDir,
      DefaultStorageHost, DefaultStorageLoc, DefaultStoragePass, DefaultStoragePort, DefaultStorageType,
      DefaultStorageUser, SchedulerPort, SchedulerRootFilter, SchedulerAuth,
    ]
    "23.02": [SlurmctldPlugstack]
    "23.11": [ExtSensorsFreq, ExtSensorsType, JobCredentialPrivateKey, JobCredentialPublicCertificate]
    "24.05": [CoreSpecPlugin, PowerParameters, PowerPlugin]
    "25.05": [GetEnvTimeout]
    "25.11": [AccountingStorageUser]
  instead:
    FastSchedule: "Remove it. For what FastSchedule=2 did, set SlurmdParameters: config_overrides."
    SallocDefaultCommand: "Set LaunchParameters: use_interactive_step, and InteractiveStepOptions."
    AccountingStorageLoc: "Set StorageLoc in slurmdbd.conf, or JobCompLoc for a plain job log."
    AccountingStoreJobComment: "Set AccountingStoreFlags: job_comment."
    MemLimitEnforce: "Remove it: ConstrainRAMSpace in cgroup.conf is on by default."

node:
  kinds:
    memory: [MemSpecLimit, RealMemory, TmpDisk]
    number: [Port, Weight]
    phrase: [Reason]
    short: [
      Boards, CoreSpecCount, CoresPerSocket, CPUs, RestrictedCoresPerGPU, Sockets, SocketsPerBoard,
      ThreadsPerCore,
    ]
    text: [
      BcastAddr, CpuBind, CPUSpecList, Features, Gres, GresConf, NodeAddr, NodeHostname, Parameters, State,
      SuspendTime, Topology, TRESWeights,
    ]
  aliases: {Feature: Features, Procs: CPUs}
  added:
    "24.05": [RestrictedCoresPerGPU]
    "25.05": [Topology]
    "25.11": [GresConf, Parameters]
    "26.05": [SuspendTime]

partition:
  kinds:
    sharing: [OverSubscribe]
    memory: [DefMemPerCPU, DefMemPerGPU, DefMemPerNode, MaxMemPerCPU, MaxMemPerNode]
    preemption: [PreemptMode]
    number: [DefCPUPerGPU, GraceTime, MaxCPUsPerNode, MaxCPUsPerSocket, MaxNodes, MinNodes]
    short: [Priority, PriorityJobFactor, PriorityTier, ResumeTimeout, SuspendTimeout]
    state: [State]
    switch: [
      Default, DisableRootJobs, ExclusiveTopo, ExclusiveUser, Hidden, LLN, PowerDownOnIdle, ReqResv, RootOnly,
    ]
    text: [
      AllocNodes, AllowAccounts, AllowGroups, AllowQos, Alternate, CpuBind, DenyAccounts, DenyQos, Exclusive,
      Nodes, OverTimeLimit, QOS, SelectTypeParameters, SuspendTime, Topology, TRESBillingWeights,
    ]
    time: [DefaultTime, MaxTime]
  aliases: {Shared: OverSubscribe}
  added:
    "23.02": [MaxCPUsPerSocket, PowerDownOnIdle]
    "24.05": [ExclusiveTopo]
    "25.05": [Topology]
    "26.05": [Exclusive]

cgroup:
  kinds:
    decimal: [
      AllowedKmemSpace, AllowedRAMSpace, AllowedSwapSpace, MaxKmemPercent, MaxRAMPercent, MaxSwapPercent,
      MemoryLimitThreshold,
    ]
    memory: [MinKmemSpace, MinRAMSpace]
    number: [MemorySwappiness, SystemdTimeout]
    switch: [
      CgroupAutomount, CgroupJobIdPaths, ConstrainCores, ConstrainDevices, ConstrainKmemSpace,
      ConstrainRAMSpace, ConstrainSwapSpace, EnableControllers, IgnoreSystemd, IgnoreSystemdOnFailure,
      MemoryLimitEnforcement, RootOwnedCgroups, SignalChildrenProcesses,
    ]
    text: [CgroupMountpoint, CgroupPlugin, CgroupSlice, EnableExtraControllers]
  added:
    "23.02": [EnableControllers, RootOwnedCgroups]
    "23.11": [SignalChildrenProcesses]
    "24.05": [SystemdTimeout]
    "25.05": [EnableExtraControllers]
    "25.11": [CgroupSlice]
    "26.05": [CgroupJobIdPaths]
  removed:
    "17.11": [CgroupSubsystems]
    "21.08": [TaskAffinity]
    "22.05": [CgroupReleaseAgentDir, AllowedDevicesFile]
    "23.11": [
      AllowedKmemSpace, CgroupAutomount, ConstrainKmemSpace, MaxKmemPercent, MinKmemSpace, RootOwnedCgroups,
    ]
  instead:
    TaskAffinity: "Remove it: task/affinity is in TaskPlugin by default."

gres:
  kinds:
    number: [Count]
    text: [Cores, File, Flags, Links, MultipleFiles, Name, Type]
  aliases: {CPUs: Cores, Files: File, Link: Links}

dbd:
  kinds:
    number: [MaxPurgeLimit]
    path: [ArchiveDir, ArchiveScript, LogFile, StoragePassScript]
    short: [CommitDelay, DbdPort, MessageTimeout, StoragePort, TCPTimeout]
    switch: [
      AllResourcesAbsolute, AllowNoDefAcct, ArchiveEvents, ArchiveJobs, ArchiveResvs, ArchiveSteps,
      ArchiveSuspend, ArchiveTXN, ArchiveUsage, DisableCoordDBD, TrackSlurmctldDown, TrackWCKey,
      ArchiveJobEnv, ArchiveJobScript, DisableArchiveCommands, DisableRollups,
    ]
    text: [
      AuthAltParameters, AuthAltTypes, AuthInfo, CommunicationParameters, DebugFlags, DebugLevel,
      DebugLevelSyslog, DefaultQOS, HashPlugin, LogTimeFormat, MaxQueryTimeRange, Parameters, PluginDir,
      PrivateData, PurgeEventAfter, PurgeJobAfter, PurgeResvAfter, PurgeStepAfter, PurgeSuspendAfter,
      PurgeTXNAfter, PurgeUsageAfter, StorageHost, StorageLoc, StorageParameters, StorageUser,
      PurgeJobEnvAfter, PurgeJobScriptAfter, TLSParameters, TLSType,
    ]
  added:
    "23.02": [AllResourcesAbsolute]
    "24.05": [DisableCoordDBD, HashPlugin, TLSParameters, TLSType]
    "25.11": [DisableArchiveCommands, MaxPurgeLimit, StoragePassScript]
    "26.05": [ArchiveJobEnv, ArchiveJobScript, DisableRollups, PurgeJobEnvAfter, PurgeJobScriptAfter]
