#!/usr/bin/env bash
# Checks what examples/verbs_messages.cc links, and runs it on Soft-RoCE.
# usage: example_test.sh PROGRAM
set -euo pipefail

libraries=$(ldd "$1")
symbols=$(nm --demangle "$1")
grep libibverbs <<<"$libraries"
if grep -iE 'lib(systemc|python)' <<<"$libraries" ||
  grep -E ' (sc_core::|Verilated|_?Py[A-Z_])' <<<"$symbols"; then
  echo "The example must link neither SystemC, Verilator nor Python" >&2
  exit 1
fi

# The number of windows depends on where in a page the buffer starts.
"$(dirname "$0")/../../../scripts/softroce" "$1" | sed 's/far: [23]$/far: some/' | diff - <(
  cat <<'END'
rxe0 port 1, RoCE v2, GID 1 (::ffff:127.0.0.1), MTU 4096
100 bytes arrived intact; expected-TID windows so far: 0
262144 bytes arrived intact; expected-TID windows so far: some
END
)
