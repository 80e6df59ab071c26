"""Runs the fuzz targets sequentially, and prints each one's input count, edge coverage and CPU time."""

import argparse
import re
import resource
import subprocess
import sys
from pathlib import Path

from framework.processes import build_env_vars
from fuzz.seeds import SEED_GENERATORS


def get_children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_fuzz_target(build_directory: Path, target: str, seconds: int) -> bool:
    corpus_directory = build_directory / "corpus" / target  # persistent, so that the next run resumes from it
    corpus_directory.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(SEED_GENERATORS[target]()):
        (corpus_directory / f"seed-{index}").write_bytes(seed)
    argv = [
        f"{build_directory}/tests/fuzz/fuzz-{target}", str(corpus_directory), f"-max_total_time={seconds}",
        "-timeout=25", "-max_len=16384", "-len_control=100", "-print_final_stats=1",
        f"-artifact_prefix={build_directory}/{target}-",
    ]  # fmt: skip
    env_vars = build_env_vars({"G_SLICE": "always-malloc", "G_DEBUG": "fatal-criticals"})
    log_path = build_directory / f"{target}.log"
    start_cpu_seconds = get_children_cpu_seconds()
    with log_path.open("wb") as log:
        exit_code = subprocess.call(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env_vars)
    if exit_code != 0:
        print(f"{target}: FAILED. The report and the input's path are at the end of {log_path}.", flush=True)
        return False
    log_text = log_path.read_text(errors="replace")
    input_count, edge_count = re.findall(r"#(\d+)\s+DONE\s+cov: (\d+)", log_text)[-1]
    cpu_seconds = get_children_cpu_seconds() - start_cpu_seconds
    print(f"{target}: {int(input_count):,} inputs, {edge_count} edges, {cpu_seconds:.0f} CPU s", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("seconds", type=int, help="the duration per target")
    parser.add_argument("targets", nargs="*", help=f"any of {', '.join(SEED_GENERATORS)}; default: all")
    options = parser.parse_args()
    if unknown_targets := set(options.targets) - set(SEED_GENERATORS):
        parser.error(f"unknown target {', '.join(unknown_targets)}; expected one of {', '.join(SEED_GENERATORS)}")
    passed = [run_fuzz_target(options.build, target, options.seconds) for target in options.targets or SEED_GENERATORS]
    return 0 if all(passed) else 1


sys.exit(main())
