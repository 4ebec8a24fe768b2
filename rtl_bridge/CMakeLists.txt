# Builds the bridge, and our RTL if Verilator is installed.
