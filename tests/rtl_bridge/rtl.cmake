# Tests of the RTL and its bridge.
