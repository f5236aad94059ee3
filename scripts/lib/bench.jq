# The tables of scripts/bench. Each filter takes an array of results.

def fixed($digits): pow(10; $digits) as $unit | (fabs * $unit | round) as $all
    | (if . < 0 and $all > 0 then "-" else "" end) + ($all / $unit | floor | tostring) + "."
    + ($all % $unit + $unit | tostring | .[1:]);
def percent: . * 100 | fixed(2);
def millions: . / 1e6 | fixed(1);
def padding($width): " " * ($width - length) // "";
def row: (.[0] | . + padding(40)) + (.[1:] | map(tostring | padding(10) + .) | join(""));

def without_tp: .exposed_comm_s.total - .exposed_comm_s.tp;

# Errors are of `sampled` against `packet`, as shares. A run that simulated every packet proves nothing.
def pairs:
    group_by(.setup.name | sub("_(packet|sampled)$"; ""))
    | map(INDEX(.setup.fidelity) | select(.packet and .sampled) | .packet as $truth | .sampled as $run
        | def error(measure): ($run | measure) / ($truth | measure) - 1;
          def close(measure): (error(measure) | fabs) <= 0.05
              or (($run | measure) - ($truth | measure) | fabs) <= 0.003 * $truth.step_time_s;
          {$truth, $run,
           name: ($run.setup.name | sub("_sampled$"; "")),
           step: error(.step_time_s),
           exposed: error(.exposed_comm_s.total),
           fabric: error(without_tp),
           covered: (($run.overhead - $truth.overhead | fabs) <= $run.overhead_ci95),
           within: ((error(.step_time_s) | fabs) <= 0.02 and close(.exposed_comm_s.total) and close(without_tp)
               and ($truth.network.data_packets_simulated as $all
                    | $run.network.data_packets_simulated <= (if $all > 1e8 then $all / 10 else $all - 1 end)))})
    | if length == 0 then error("no setup was run at both fidelities") else . end;

def worst(measure): map(measure | fabs) | max | percent;

def accuracy:
    (["setup", "penalty %", "step %", "exposed %", "no TP %", "M packets", "M sampled", "in ci95"] | row),
    (.[] | ([.name, (.truth.fabric_penalty_s / .truth.step_time_s, .step, .exposed, .fabric | percent),
             (.truth, .run | .network.data_packets_simulated | millions),
             (if .covered then "yes" else "no" end)] | row)
        + (if .within then "" else "  MISSED" end)),
    "\(map(select(.within)) | length) of \(length) within the bounds; worst errors: step \(worst(.step))%, "
        + "exposed \(worst(.exposed))%, without TP \(worst(.fabric))%; "
        + "overhead_ci95 covers the truth in \(map(select(.covered)) | length)";

def fidelity: pairs | accuracy;

# Two families agree if `sampled` orders them as `packet` does, or calls them a tie.
def agree($one; $other):
    ($one.run.overhead - $other.run.overhead) as $gap
    | $gap * ($one.truth.overhead - $other.truth.overhead) > 0
        or ($gap | fabs) <= hypot($one.run.overhead_ci95; $other.run.overhead_ci95);

def order(run): sort_by(run.overhead) | map(.run.setup.network.topology) | join(" < ");

def ranking:
    pairs | accuracy, "",
    (["overhead %", "packet", "sampled", "ci95"] | row),
    (group_by(.run.setup.world_size)[]
        | (.[] | ([.name, (.truth.overhead, .run.overhead, .run.overhead_ci95 | . * 100 | fixed(3))] | row)
            + (if .covered then "" else "  MISSED" end)),
          "  packet: \(order(.truth)); sampled: \(order(.run))"
            + (if [agree(.[]; .[])] | all then "" else "  MISSED" end));

def slowest:
    map(.run.cpu_s * 1000) | sort
    | "analytic, \(length) runs of the study: median \(.[length / 2 | floor] | fixed(1)) ms, "
        + "slowest \(last | fixed(1)) ms, \(map(select(. > 20)) | length) over 20 ms";

def costs:
    (["sampled", "CPU s", "peak MB", "M packets", "ci95 %"] | row),
    (.[] | [.setup.name, (.run.cpu_s | fixed(1)), .run.peak_memory_mb,
            (.network.data_packets_simulated | millions), (.overhead_ci95 | percent)] | row);
