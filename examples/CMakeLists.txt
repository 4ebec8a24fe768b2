# Programs that use the C++ libraries as a user would.
