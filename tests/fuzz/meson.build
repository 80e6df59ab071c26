# Only `make fuzz` links these targets, because libFuzzer requires clang. Every test build declares them for clang-tidy.
fuzz_sources = {
  'documents': ['temp_file.c'],
  'kubeconfig': ['temp_file.c', 'json_mutator.c'],
  'provider': ['json_mutator.c'],
  'spec': ['json_mutator.c'],
  'units': [],
  'wire': [],
}
fuzzers = []
foreach name, helpers : fuzz_sources
  fuzzers += executable('fuzz-' + name, name + '.c', helpers,
    dependencies: [strategy, kube], link_args: '-fsanitize=fuzzer', build_by_default: false)
endforeach
alias_target('fuzzers', fuzzers)
