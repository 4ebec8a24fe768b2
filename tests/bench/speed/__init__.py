"""What scripts/bench measures. docs/performance.md gives the figures.

A run's CPU time includes building and connecting its nodes.
"""
