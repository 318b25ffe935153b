/** Behaviour that the clouds leave undocumented, or that differs by account. Test a client under each setting. */
export interface Switches {
  /** EC2 limits launches to a bucket of 1,000 machines that refills by 2 a second. On by default. */
  readonly launchBucket: boolean
  /** An instant fleet larger than that bucket gets what is left in it, rather than nothing. On by default. */
  readonly partialLaunchWhenThrottled: boolean
  /** EC2 limits each action's request rate as it does for a new account. Off by default. */
  readonly requestBuckets: boolean
  /** A `maintain` fleet replaces lost on-demand machines as well as spot ones. On by default. */
  readonly maintainReplacesOnDemand: boolean
  /** A fleet's on-demand overshoot counts toward its spot target. Off by default. */
  readonly overshootCrossesMarkets: boolean
  /** ModifyFleet refuses to change the on-demand and spot targets. Off by default. */
  readonly modifyTotalOnly: boolean
  /** A pool may appear only once in a whole fleet, not just once in each template config. On by default. */
  readonly duplicatePoolsAcrossConfigs: boolean
  /** Repeating a token whose machines have all ended gives `IdempotentInstanceTerminated`. Off by default. */
  readonly deadTokenFails: boolean
  /** Repeating a token that launched nothing tries again, rather than replaying the errors. Off by default. */
  readonly emptyTokenRetries: boolean
  /** A template's tag beats the request's tag of the same key. Off by default. */
  readonly templateTagsWin: boolean
  /** DescribeTags lists instant fleets. Off by default. */
  readonly describeTagsShowsInstantFleets: boolean
  /** Under read lag, writes too miss a new EC2 template, placement group, fleet or instance. On by default. */
  readonly writesSeeLag: boolean
  /** A stopped member keeps its placement group in use. On by default. */
  readonly stoppedMembersBlockDeletion: boolean
  /** A full spread group answers `UnfulfillableCapacity`, not `InsufficientInstanceCapacity`. Off by default. */
  readonly spreadLimitIsUnfulfillable: boolean
}

// The scenario's validation follows this table: a switch takes values of its default's type, or one of its choices.
export const DEFAULT_SWITCHES: Switches = {
  launchBucket: true,
  partialLaunchWhenThrottled: true,
  requestBuckets: false,
  maintainReplacesOnDemand: true,
  overshootCrossesMarkets: false,
  modifyTotalOnly: false,
  duplicatePoolsAcrossConfigs: true,
  deadTokenFails: false,
  emptyTokenRetries: false,
  templateTagsWin: false,
  describeTagsShowsInstantFleets: false,
  writesSeeLag: true,
  stoppedMembersBlockDeletion: true,
  spreadLimitIsUnfulfillable: false,
}

export const SWITCH_CHOICES: Partial<Record<keyof Switches, readonly string[]>> = {}
