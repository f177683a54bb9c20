# Checks a folder of cases on each push, in four shards. It expects the wheel from `make wheel` in
# tools/, and the cases in cases/.
name: kernels
on: [push, pull_request]

jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install --no-deps tools/trihex-*.whl
      - run: trihex check cases --board v73 --shard ${{ matrix.shard }}/4 --junit results.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: results-${{ matrix.shard }}
          path: results.xml
