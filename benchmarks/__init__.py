"""Timings of every interface, as ratios within one run: python -m benchmarks --help"""
