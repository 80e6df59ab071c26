"""libFuzzer targets for every parser of external input, and their seed corpora."""
