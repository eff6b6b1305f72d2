"""Scoring of recognised text."""


def compute_character_accuracy(expected_texts, actual_texts):
    """Return one minus the total edit distance over the number of expected characters."""
    pairs = zip(expected_texts, actual_texts, strict=True)
    total_distance = sum(_compute_edit_distance(expected, actual) for expected, actual in pairs)
    return 1 - total_distance / sum(len(expected) for expected in expected_texts)


def _compute_edit_distance(source, target):
    """Return the Levenshtein distance."""
    row = list(range(len(target) + 1))
    for prefix_length, source_character in enumerate(source, start=1):
        previous_row = row
        row = [prefix_length]
        for index, target_character in enumerate(target):
            deletion_cost = previous_row[index + 1] + 1
            insertion_cost = row[-1] + 1
            substitution_cost = previous_row[index] + int(source_character != target_character)
            row.append(min(deletion_cost, insertion_cost, substitution_cost))
    return row[-1]
