#!/usr/bin/env python3
"""A fake search service that leaks a debug line."""

import argparse

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--query", required=True)
query = parser.parse_args().query

print(f"[DEMO_SEARCH] query: {query}")
print("INTERNAL_DEBUG: shard=7 cache=miss")
print("1. Hooks that correct a call before it runs")
print("2. Hooks that clean its output afterwards")
