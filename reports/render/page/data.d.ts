// The JSON in the page, as html.cpp, page_matrix.cpp and page_pairs.cpp write it.

type Status = "fail" | "flaky" | "incomplete" | "degraded" | "pass" | "untested";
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
  lines: Observation[];
}

interface PairHistory extends PairName {
  standing: string;
  headline: string;
  story?: string[];
}

interface PackedMatrix {
  key_runs: number[];
  profiles: { status: Status; cases: number[] }[];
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
  findings: Finding[];
  findings_left_out: number;
  remarks: Observation[];
  history?: { opening: string[]; pairs: PairHistory[]; closing: string[] };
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
  /** Time, case, purpose, outcome, duration, remarks and id. */
  attempts: string[][];
  attempts_left_out: number;
  timeline: { periods: Period[]; periods_left_out: number };
  fault?: FaultStory;
}
