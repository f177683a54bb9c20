# Checks a folder of cases on each push, in four shards. It expects the package from `make dist` in
# tools/, and the cases in cases/.
name: kernels
on: [push, pull_request]

jobs:
  check:
    runs-on: ubuntu-latest
    container: debian:12
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install -y --no-install-recommends ./tools/trihex_*.deb
      - run: trihex check cases --board v73 --shard ${{ matrix.shard }}/4 --junit results.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: results-${{ matrix.shard }}
          path: results.xml
