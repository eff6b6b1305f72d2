"""Markdown tables on stdout."""


def print_header(title, goal, columns):
    print(f"\n## {title}\n\nGoal: {goal}.\n")
    print_row(columns)
    print_row(["---"] * len(columns))


def print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)
