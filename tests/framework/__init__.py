"""A real control plane with simulated nodes, shared by the end-to-end tests, the demo and the benchmarks."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
