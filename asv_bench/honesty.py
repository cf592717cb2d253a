"""Simulations of how often alarms, trends, change points, verdicts and intervals are wrong."""

import argparse
import importlib
import pkgutil

import simulations

if __name__ == "__main__":
    names = [module.name for module in pkgutil.iter_modules(simulations.__path__)]
    names.remove("trials")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", choices=[*names, "all"])
    chosen = parser.parse_args().report
    for name in names if chosen == "all" else [chosen]:
        importlib.import_module(f"simulations.{name}").report()
