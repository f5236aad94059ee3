# The jobs of `scripts/bench fidelity`. draw_job gives one try at job $job of seed $seed: a setup, and
# the format that its trace should pass through. Families and transports take turns, so that 40 jobs
# hold each; all else is drawn. Each job after those has one of `additions`, in turn.

# Park and Miller's generator, whose products fit a double. Squaring keeps near seeds apart.
def step: . * 48271 % 2147483647;
def stir($number): (. + $number * 7919 + 1) % 2147483647 | step | (. % 46337) * (. % 46327) + . | . % 2147483647 | step;

def families: [
    {"network.topology": "fat-tree", "network.oversubscription": 2},
    {"network.topology": "dragonfly+", "network.oversubscription": 2},
    {"network.topology": "hyperx"},
    {"network.topology": "fat-tree", "network.oversubscription": 4},
    {"network.topology": "dragonfly"},
    {"network.topology": "fat-tree", "network.rails": true, "network.oversubscription": 4},
    {"network.topology": "torus"},
    {"network.topology": "fat-tree", "network.planes": 4, "network.oversubscription": 4},
    {"network.topology": "rail-only", "network.oversubscription": 4},
    {"network.topology": "hyperx"},
    {"network.topology": "fat-tree", "network.sites.count": 2}
];

def transports: [
    {},
    {"network.preset": "roce"},
    {"network.preset": "ultra-ethernet"},
    {"network.preset": "infiniband-ndr"},
    {"network.routing": "ecmp"},
    {"network.preset": "adaptive-roce"},
    {"network.routing": "flowlet", "network.congestion": "swift"},
    {"network.routing": "spray", "network.flow_control": "lossy", "network.congestion": "nscc"},
    {"network.routing": "ecmp", "network.flow_control": "pfc", "network.congestion": "hpcc"},
    {"network.routing": "notified"},
    {"network.routing": "mrc", "network.flow_control": "lossy", "network.congestion": "nscc"},
    {"network.routing": "static", "network.congestion": "none"},
    {"network.routing": "ecmp", "network.flow_control": "lossy", "network.recovery": "go-back-n"},
    {"network.traffic_classes": 2, "overlap.priority": true}
];

def faults: [
    {}, {}, {},
    {"network.failed.link_fraction": 0.05},
    {"network.failed.switch_fraction": 0.1},
    {"network.slowed.link_fraction": 0.1},
    {"network.loss_rate": 0.00001},
    {"faults.events.flap.switches": [1], "faults.events.flap.at_us": 5000, "faults.events.flap.for_us": 10000,
     "faults.events.flap.every_us": 30000, "faults.events.flap.rate": 0.25},
    {"faults.slow_ranks": [5]},
    {"faults.compute_jitter": 0.05}
];

def plain_jobs: 40;

def event($name; $keys): $keys | with_entries(.key |= "faults.events.\($name).\(.)");

# Takes the setup so far. A rail-only fabric has no path for side traffic between rails.
def additions:
    .world_size as $world
    | (if .["network.topology"] == "rail-only" then .["network.topology"] = "fat-tree" else . end) as $joined
    | with_entries(select(.key | startswith("network.") or . == "overlap.priority" | not)) as $bare
    | [$joined + {"checkpoint.hosts": ($world / 16)},
       $joined + {"checkpoint.hosts": ($world / 4), "checkpoint.bytes": "128MiB"},
       $joined + {"flows.beside": true, "flows.pattern": "permutation", "flows.bytes": "64MiB"},
       $joined + {"flows.beside": true, "flows.pattern": "incast", "flows.senders": 8, "flows.repeat": true},
       $joined + {"flows.beside": true, "flows.load": 0.05, "flows.bytes": "8MiB"},
       . + event("down"; {links: ["leaf0:0"], at_us: 5000}),
       . + event("outage"; {links: ["leaf0:0"], at_us: 500, for_us: 1000, every_us: 5000}),
       . + event("restart"; {switches: [1], at_us: 5000, for_us: 5000}),
       . + event("pause"; {ranks: [5], at_us: 5000, for_us: 10000}),
       . + {steps: 3, "faults.compute_jitter": 0.05},
       $joined + {"node.gpus": 4, "node.domain_gpus": 72, "node.spare_gpus": 8},
       $bare + {"network.topology": "fat-tree", "network.sites.count": 2, "network.sites.km": 100, "diloco.steps": 2},
       $bare + {"network.topology": "fat-tree", "network.sites.count": 2, "parallel.order": "tp-cp-pp-dp"},
       ($bare + {"network.topology": "fat-tree", "network.preset": ("mrc", "spectrum-x", "hpn")})];

def draw_job($seed; $job; $attempt):
    (1 | stir($seed) | stir($job)) as $of_job
    | ($of_job | stir($attempt)) as $of_try
    | def pick($state; $purpose): .[($state | stir($purpose)) % length];
      def kept($purpose): pick(if $attempt < 100 then $of_job else $of_try end; $purpose);
      def drawn($purpose): pick($of_try; $purpose);
    ([128, 128, 256, 256, 512, 1024, 2048] | kept(1)) as $world
    | (["dense", "pipeline", "moe", "moe", "fsdp", "cp"] | kept(2)) as $kind
    | ([1, 2, 4, 8] | drawn(3)) as $tp
    | (if $kind == "pipeline" then [4, 8, 16, 32] elif $kind == "fsdp" then [1] else [1, 1, 2, 4] end
       | drawn(4)) as $pp
    | (if $kind == "cp" then [2, 4, 8] | drawn(5) else 1 end) as $cp
    | ([1024, 2048, 4096] | drawn(6)) as $hidden
    | families[($job + $seed) % (families | length)] as $family
    | {format: (if $world <= 256 then [null, null, null, "weft", "chakra"] | kept(7) else null end),
       setup: ({
        seed: ($of_job % 1000), world_size: $world, "parallel.tp": $tp, "parallel.pp": $pp, "parallel.cp": $cp,
        "model.layers": ($pp * ([1, 2, 4, 8] | drawn(8))), "model.hidden": $hidden, "model.ffn": (4 * $hidden),
        "model.heads": 16, "model.kv_heads": 16, "model.vocab": 8192,
        "batch.micro": ([1, 2] | drawn(9)), "batch.seq_len": ($cp * ([2048, 4096] | drawn(10))),
        "batch.global": (2 * $world / $tp / $cp * ([1, 2, 4] | drawn(11))),
        "network.radix": (if $world <= 512 then [32, 64] | kept(12) else 64 end),
        "network.link_gbps": ([100, 200, 400, 400] | kept(13)),
        placement: (["packed", "fragmented", "fragmented", "random", "random"] | kept(14))}
        + (if $kind == "moe" then {"moe.experts": 32, "moe.top_k": 2, "moe.ffn": $hidden,
              "parallel.ep": ([8, 16, 32] | drawn(15)), "moe.skew": ([0, 0, 0.3] | kept(16))} else {} end)
        + (if $kind == "fsdp" then {"parallel.sharding": "parameters"} else {} end)
        + $family
        + (if $family["network.sites.count"] then {"network.sites.km": ([1, 10, 100] | kept(17)),
              "network.sites.gbps": ($world * 25)} else {} end)
        + transports[($job + $seed) % (transports | length)]
        + (faults | kept(18))
        + ([{}, {}, {}, {}, {}, {}, {"jobs.other.model": "traffic", "jobs.other.world_size": ($world / 4),
              "jobs.other.traffic.bytes": "32MiB", "jobs.other.traffic.gap_us": 2000,
              "jobs.other.placement": "random", "jobs.other.background": true}] | kept(19)))}
    | if $job >= plain_jobs then {setup: (.setup | additions | .[($job - plain_jobs) % length])} else . end;

def label_of:
    [.world_size,
     (if .["moe.experts"] then "moe" elif .["parallel.sharding"] then "fsdp"
      elif .["parallel.cp"] > 1 then "cp" else "dense" end) + "/pp\(.["parallel.pp"])",
     .["network.topology"] + (if .["network.planes"] then "/planes" else "" end)
         + (if .["network.sites.km"] then "/\(.["network.sites.km"])km" else "" end),
     .["network.preset"] // ([.["network.routing"], .["network.flow_control"], .["network.congestion"]]
         | map(values) | join("/") | select(. != "")) // "default",
     .placement,
     (keys[] | select(test("failed|slow|loss|at_us|jitter|classes|background|checkpoint.hosts|flows.(pattern|load)|steps|spare|order"))
         | split(".") | .[-2:] | join(".") | sub("network.|faults.|other.|_fraction|.at_us|node.|parallel.|.hosts"; ""; "g"))]
    | map(tostring) | join(" ");
