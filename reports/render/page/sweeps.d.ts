// The sweeps in the page, as page_sweeps.cpp writes them.

type SweepFigure = "gbps" | "mpps" | "latency_p50_us" | "latency_p99_us" | "latency_max_us";

interface SweepVariant {
  values: string[];
  worst: Status;
  result: string;
  /** The median, the lowest and the highest. */
  spreads: Partial<Record<SweepFigure, number[]>>;
}

interface SweepCurve extends PairName {
  statuses: Status[];
  stands_out: number[];
  /** By variant, with -1 for none. */
  figures: Partial<Record<SweepFigure, number[]>>;
}

interface Sweep {
  title: string;
  sentences: string[];
  table: { text: string; status?: Status }[][];
  /** The pairs of its last columns. */
  columns: PairName[];
  notes: string[];
  /** The last is the axis. */
  names: string[];
  variants: SweepVariant[];
  knee?: number;
  pair_count: number;
  curves: SweepCurve[];
}

interface PageReport {
  sweeps: Sweep[];
}
