// As page_sign_off.hpp and device_health.hpp write it.

type DeviceStanding = "failing" | "degraded" | "suspect" | "known-issue" | "affected" | "slow" |
  "untested" | "incomplete" | "replaced" | "cleared" | "pass";

interface DeviceBandwidth {
  case: string;
  direction: "in" | "out" | "both";
  gbps: number;
  peers: number;
  like_gbps?: number;
  of_like?: number;
  slow: boolean;
}

interface DeviceHealth {
  device: string;
  host: string;
  standing: DeviceStanding;
  reason?: string;
  model?: string;
  firmware?: string;
  guid?: string;
  driver?: string;
  link_layer?: string;
  pcie?: string;
  rate_gbps?: number;
  usual_rate_gbps?: number;
  in?: DeviceBandwidth;
  out?: DeviceBandwidth;
  bandwidth?: DeviceBandwidth[];
}

interface FindingQueues {
  finding: string;
  attempt: string;
  initiator: string;
  target: string;
  observed: string;
  queues?: FaultStory["queues"][number];
  missing: string;
}

interface PageReport {
  sign_off: {
    coverage: string;
    covers_the_plan: boolean;
    has_plan: boolean;
    limits: Observation[];
    devices: DeviceHealth[];
    telling: number[];
    queues: FindingQueues[];
    queues_left_out: number;
  };
}
