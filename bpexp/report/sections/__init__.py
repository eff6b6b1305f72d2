"""The report's sections, which format a finished sweep as text blocks, tables and charts.

Each section has `build_blocks(report_data)`, which yields nothing if the section does not apply. A section
formats the scores that the sweep stored, and computes only what a figure needs beyond them.

The name of a chart or table is the name of its files or worksheet, and so part of the released interface.
"""
