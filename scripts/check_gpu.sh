#!/usr/bin/env bash
# The GPU tests, then the benchmark beside RIFE. Arguments go to benchmarks/speed.py.
set -euo pipefail
cd "$(dirname "$0")/.."

python -m pytest tests/test_devices.py -k gpu
PYTHONPATH=. python benchmarks/speed.py "$@" --parts swift published features memory ceilings
