"""Holds the simulator's timing to published figures and to arithmetic: see docs/accuracy.md."""
