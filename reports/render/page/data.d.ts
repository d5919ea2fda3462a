// The JSON in the page, as html.cpp, page_matrix.cpp and page_pairs.cpp write it.

type Status = "fail" | "flaky" | "incomplete" | "degraded" | "pass" | "untested";
type Standing = "failing" | "suspect" | "known-issue" | "replaced" | "cleared";
/** What a pair or a case is today: Present in reports/text/present.hpp. */
type Present = Status | Standing;
type Metric = "status" | "failures" | "bandwidth" | "latency";

interface Observation {
  label: string;
  text: string;
  command?: string;
}

interface PairName {
  initiator: string;
  target: string;
  directed: boolean;
}

interface Finding {
  heading: string;
  tone: Status;
  kind: string;
  summary: string;
  devices: string[];
  cases: string[];
  one_pair: boolean;
  lines: Observation[];
}

interface PairHistory extends PairName {
  standing: Standing;
  headline: string;
  story?: string[];
}

interface PageHistoryPair {
  pair: PairHistory;
  alike: string;
}

interface PackedMatrix {
  key_runs: number[];
  profiles: { status: Present; finding?: number; missing?: number; cases: number[] }[];
  missing: string[];
  profile_width: number;
  profile_digits: string;
  measures: { metric: Metric; case_index: number; digits: string }[];
  measures_left_out: string[];
}

interface PageReport {
  verdict: "pass" | "fail" | "incomplete";
  verdict_detail: string;
  synthetic_notice: string;
  runs: string;
  about: Observation[];
  devices: string[];
  topology: { device: string; rail?: string; switch?: string }[];
  cases: string[];
  program_tests: string[];
  findings: Finding[];
  findings_left_out: number;
  remarks: Observation[];
  history?: { opening: string[]; pairs: PageHistoryPair[]; closing: string[] };
  versions: { component: string; value: string; where: string; odd: boolean }[];
  matrix: PackedMatrix;
}

interface Moment {
  after_start_seconds: number;
  text: string;
  first_fault: boolean;
}

interface FaultStory extends PairName {
  attempt: string;
  case: string;
  kind: string;
  observed: string;
  missing_evidence: string;
  data_landed: string;
  timeline: Moment[];
  consequences: Moment[];
  queues: {
    title: string;
    rows: { what: string; initiator: string; target: string; source: string }[];
  }[];
  details: { title: string; lines: string[]; verbatim: boolean }[];
  meaning: string[];
  ruled_out: string[];
  next_steps: string[];
  commands: string[];
}

interface Period {
  began_with: string[];
  span: string;
  stretches: { outcome: "pass" | "fail"; count: number }[];
  merged: boolean;
}

interface PairDetail extends PairName {
  remarks: string[];
  missing: string;
  /** Time, case, purpose, outcome, duration, remarks and id. */
  attempts: string[][];
  attempts_left_out: number;
  timeline: { periods: Period[]; periods_left_out: number };
  fault?: FaultStory;
}
