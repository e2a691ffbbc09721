// The JSON that the agent serves under data/. Only the type checker reads this file.
// Times are in seconds, and sizes in bytes.

export type State = 'cut' | 'would_cut' | 'blind' | 'warn' | 'drained' | 'recovered' | 'ok';
export type Counts = Record<State, number>;
export type Outcome = 'open' | 'right' | 'needless' | 'ordered' | 'prevented' | 'unseen';

export interface Agent {
  host: string;
  version: string;
  time: number;  // Unix time.
  counting_for: number;
  live: boolean;
  loop_silence: number;
  failing_alerts: string[];
}

export interface ShardSummary {
  shard: string;
  cluster: string;
  role: string;
  unfit: boolean;
  state: State;
  headline: string;
  cause: string;
  evidence: string;
  for: number;  // How long it has been in this state.
  fault_in: number | null;
  last_cut: number | null;  // How long ago the last cut ended, or 0 while it lasts.
  last_cut_enforced: boolean;
  last_cause: string;
}

export interface Cut {
  ago: number;  // How long ago it began.
  length: number;
  standing: boolean;  // It has not ended.
  shadow: boolean;
  forecast: boolean;
  headline: string;
  cause: string;
  evidence: string;
  sequel: string;  // What followed it.
  outcome: Outcome;
}

// One value a second, oldest first and ending now. Null marks a second with no reading.
export type Points = (number | null)[];

export interface Usage {
  points: Points;
  level: number | null;
  limit: number | null;
}

export interface TimeSeries {
  round_trip: Points;
  longest_wait: Points;
  connections: Usage;
  memory: Usage;
  host_memory: Usage;
  evicts: boolean;
}

export interface Shard extends ShardSummary {
  deadline: number;
  shadow: boolean;
  fault_spread: number;
  cuts: Cut[];
  cut_count: number;
  time_series: TimeSeries | null;  // Null unless this agent samples the shard itself.
}

export interface Cluster {
  name: string;
  counts: Counts;
}

// data/fleet
export interface FleetReply {
  agent: Agent;
  counts: Counts;
  shadowed: number;
  cluster_count: number;
  clusters: Cluster[];
  matching: number;
  offset: number;
  page_size: number;
  shards: ShardSummary[];
}

// data/shard
export interface ShardReply {
  agent: Agent;
  shard: Shard | null;
}
