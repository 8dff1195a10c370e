"""UniVTAC's eight tasks, rebuilt from primitives. `docs/benchmark.md` lists every departure."""
