import argparse
import importlib

STUDIES = (
    "published",
    "claims",
    "verdicts",
    "real_tables",
    "dependence",
    "classes",
    "auto",
    "precision",
    "using",
    "solution_bounds",
    "pictures",
    "forecasts",
    "kills",
    "reader",
    "search_analysis",
)

parser = argparse.ArgumentParser("python -m tests.studies")
parser.add_argument("study", choices=STUDIES)
parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the study's own options, if it has any")
options = parser.parse_args()
study = importlib.import_module(f"tests.studies.{options.study}")
if options.arguments:
    study.main(options.arguments)
else:
    study.main()
