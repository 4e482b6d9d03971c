#!/usr/bin/env bash
# Every command, flag, JSON key and exit code. Frozen: see tests/frozen/README.md.
#
#   commands.sh PROGRAM       in an empty working directory
set -euo pipefail
program=$1
trap 'echo "commands.sh:$LINENO: $BASH_COMMAND" >&2' ERR

qflint() { "$program" "$@"; }

# gives "KEY..." ARGUMENT...: the command's JSON has these keys, at any depth.
gives() {
  local key json
  json=$(qflint "${@:2}" --json)
  for key in $1; do
    [[ $json == *"\"$key\":"* ]] || { echo "no key $key in: $json" >&2 && return 1; }
  done
}

# exits CODE COMMAND...
exits() {
  local code=0
  "${@:2}" || code=$?
  [[ $code == "$1" ]] || { echo "exit code $code, not $1" >&2 && return 1; }
}

score="episodes return_mean return_std length_mean"
run="steps learn_steps seconds device folder policy checkpoint exact $score"
interval="interquartile_mean interval_low interval_high"
brief=(--set evaluation.episodes=2 --set log_every=50 --set batch_size=8 --set learning_starts=20)

qflint --version
qflint --help >/dev/null
gives "acrobot atari bitflip cartpole home lunarlander mountaincar paddle pendulum reach spread
  tennis recipe-dueling recipe-her recipe-maddpg recipe-per recipe-pixels recipe-text" presets
gives "steps env name" presets cartpole
gives "agent seed gamma network replay evaluation checkpoint snapshots" settings
qflint presets cartpole >mine.toml

gives "$run" train mine.toml --seed 3 --steps 1e2 --out run --device cpu --threads 2 "${brief[@]}"
gives "$run" train --resume run --steps 150
ls run/{config.toml,metrics.csv,events.out.tfevents.qflint,{policy,checkpoint}.safetensors}
for column in steps updates episodes seconds return length success_rate loss q exploration \
  eval_return eval_length eval_success_rate invalid eval_invalid; do
  [[ ,$(head -n 1 run/metrics.csv), == *,$column,* ]]
done
qflint train run/config.toml --out again
cmp run/policy.safetensors again/policy.safetensors
qflint train tennis --steps 40 "${brief[@]}"
ls runs/tennis-1/actor-{0,1}.safetensors
gives "steps learn_steps seconds folder finished return success_rate $interval runs seed status" \
  train recipe-her --seeds 0-1,5 --jobs 2 --steps 100 --set env.bits=3 --out seeds "${brief[@]}"
gives "$run" train --resume seeds --steps 120

gives "$score" eval run --episodes 2 --seed 1
gives "$score success_rate" eval seeds/seed-5/policy.safetensors --set env.bits=3
qflint eval seeds/seed-0 --render --record play.gif 2>/dev/null
[[ $(head -c 6 play.gif) == GIF89a ]]

gives "file curves label runs points x $interval" plot mine=run seeds
qflint plot run --column eval_return --against seconds --out eval.svg
grep -q '<svg' curves.svg eval.svg

gives "file format bytes" export run --format onnx --out policy.onnx
gives "file format bytes" export runs/tennis-1 --format c --agent 1 --prefix racket --out policy.c
grep -q racket_act policy.c
gives "file format bytes agreement steps return_mean original_return_mean" \
  export run --format int8 --episodes 2 --seed 1 --set env.name=cartpole --out int8

gives "observation action frames network normalise int8 parameters tensors notes" inspect run
gives "steps learn_steps episodes device run replay transitions settings tensors" \
  inspect run/checkpoint.safetensors
gives "device description note ok operations" doctor --device cpu --precision fp32

timing="median_us p99_us p999_us max_us floor_us peak_gflops calls device precision"
small=(--seconds 0.01 --set replay.capacity=200)
for workload in mlp her nature dueling text maddpg sac; do
  gives "$timing" bench act "$workload" --seconds 0.01
done
gives "$timing" bench learn mlp "${small[@]}" --precision bf16 --seed 1 --device eigen
gives "$timing" bench train mine.toml "${small[@]}"
gives "$timing" bench replay priorities "${small[@]}"
gives "$timing" bench act mlp --seconds 0.01 --scenario paced --precision int8 --out timed.safetensors
gives "$timing" bench act timed.safetensors --scenario swaps
gives "$timing" bench act run --seconds 0.01 --scenario steady
[[ $(uname -m) != x86_64 ]] || gives "$timing" bench learn mlp "${small[@]}" --instructions sse4

exits 2 qflint train cartpole --set gama=0.9
exits 2 qflint train cartpole --out run
exits 1 qflint train cartpole --set optimizer.learning_rate=1e6 --out wild \
  --set 'network.hidden=[9, 9, 9, 9, 9, 9, 9]'
"$program" train cartpole --steps 1e9 --out stopped >/dev/null &
until [[ -f stopped/metrics.csv ]]; do kill -0 $! && sleep 0.01; done
kill -TERM $!
exits 143 wait $!
