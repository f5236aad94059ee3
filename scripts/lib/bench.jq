# The tables of scripts/bench. Each filter takes an array of results.

def fixed($digits): pow(10; $digits) as $unit | (fabs * $unit | round) as $all
    | (if . < 0 and $all > 0 then "-" else "" end) + ($all / $unit | floor | tostring) + "."
    + ($all % $unit + $unit | tostring | .[1:]);
def percent: . * 100 | fixed(2);
def millions: . / 1e6 | fixed(1);
def padding($width): " " * ($width - length) // "";
def row: (.[0] | . + padding(40)) + (.[1:] | map(tostring | padding(10) + .) | join(""));

def quantile($share): sort | ($share * (length - 1)) as $at
    | .[$at | floor] + ($at - ($at | floor)) * (.[$at | ceil] - .[$at | floor]);

# Errors against `packet`, as shares of its step. It takes the results of one setup.
def errors:
    INDEX(.setup.fidelity)
    | if .packet and .flow and .sampled then . else error("\(first(.[]).setup.name) lacks a fidelity") end
    | .packet as $truth | .sampled as $run
    | def error_of(measure): (measure - ($truth | measure)) / $truth.step_time_s;
      {penalty: ($truth.fabric_penalty_s / ($truth.step_time_s - $truth.fabric_penalty_s)),
       flow: (.flow | error_of(.step_time_s)),
       step: ($run | error_of(.step_time_s)),
       exposed: ($run | error_of(.exposed_comm_s.total)),
       interval: ($run.step_time_ci95_s / $run.step_time_s),
       covered: (($run.step_time_s - $truth.step_time_s | fabs) <= $run.step_time_ci95_s),
       packets: $truth.network.data_packets_simulated,
       sampled: $run.network.data_packets_simulated};

def table:
    (["", "slowed %", "flow %", "sampled %", "ci95 %", "covered", "M packets", "M sampled"] | row),
    (.[] | ([.name[:40], (.penalty, .flow, .step, .interval | percent), (if .covered then "yes" else "no" end),
             (.packets, .sampled | millions)] | row) + " " + .name[40:]);

def at_most($title; measure; $share; $bound):
    (map(measure | fabs) | quantile($share)) as $found
    | "\($title): \($found | percent)%, at most \($bound * 100)%" + (if $found > $bound then "  MISSED" else "" end);

def at_least($title; condition; $bound):
    (map(select(condition)) | length) as $found
    | "\($title): \($found) of \(length), at least \($bound * 100)%"
        + (if $found < $bound * length then "  MISSED" else "" end);

def flow_bounds:
    at_most("flow, step time, median"; .flow; 0.5; 0.05),
    at_most("flow, step time, 90th percentile"; .flow; 0.9; 0.1);

def worst_bounds:
    at_most("sampled, step time, worst"; .step; 1; 0.03),
    at_most("sampled, exposed communication, worst"; .exposed; 1; 0.03),
    at_most("sampled, interval, worst"; .interval; 1; 0.05),
    at_least("the interval covers packet"; .covered; 0.9),
    at_least("not run whole"; .sampled < .packets; 1);

def fidelity($labels):
    group_by(.setup.name) | map(errors)
    | if length == ($labels | length) then . else error("some jobs did not run") end
    | [to_entries[] | .value + {name: $labels[.key]}]
    | table, "",
      at_least("slowed 10% or more by the fabric"; .penalty >= 0.1; 0.5),
      flow_bounds,
      at_most("sampled, step time, median"; .step; 0.5; 0.01),
      at_most("sampled, exposed communication, median"; .exposed; 0.5; 0.01),
      at_most("sampled, interval, median"; .interval; 0.5; 0.02),
      worst_bounds;

def ranking:
    def case: .setup.name | sub("_(packet|flow|sampled)$"; "");
    group_by(case) | map(errors + {name: (first | case)}) | table, "", worst_bounds;

def outages:
    def case: .setup.name | sub("_(packet|flow)$"; "");
    group_by(case) | map(INDEX(.setup.fidelity)
        | {name: (.flow | case), packet_s: .packet.step_time_s, flow: (.flow.step_time_s / .packet.step_time_s - 1)})
    | (["", "packet ms", "flow %"] | row), (.[] | [.name, (.packet_s * 1000 | fixed(2)), (.flow | percent)] | row), "",
      flow_bounds;

def slowest:
    map(.run.cpu_s * 1000) | sort
    | "analytic, \(length) runs of the study: median \(.[length / 2 | floor] | fixed(1)) ms, "
        + "slowest \(last | fixed(1)) ms, \(map(select(. > 20)) | length) over 20 ms";

def costs:
    (["sampled", "CPU s", "peak MB", "M packets", "ci95 %"] | row),
    (.[] | [.setup.name, (.run.cpu_s | fixed(1)), .run.peak_memory_mb,
            (.network.data_packets_simulated | millions), (.overhead_ci95 | percent)] | row);
