// A history's trends in the page, as matrix/records/trend.hpp has them.

interface Trend {
  case: string;
  title: string;
  subject: string;
  figure: "gbps" | "latency_us";
  runs: number;
  pairs: number;
  first: number;
  latest: number;
  points: { time: string; runs: number; median: number; worst: number; others?: number }[];
  marks: { kind: "version" | "event" | "boot"; time: string; until?: string; label: string; text: string }[];
  slowdown?: { scope: string; since: string; before: number; now: number; gradual: boolean; follows: string[] };
}

interface PageReport {
  trends: Trend[];
  trends_left_out: number;
}
