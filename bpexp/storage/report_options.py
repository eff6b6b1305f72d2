"""The content of report.json."""

from dataclasses import dataclass

from bpexp.i18n import Language


@dataclass(frozen=True)
class ReportOptions:
    """The options with which a sweep's report was last written. They apply whenever it is written again."""

    language: Language = "en"
    include_effects: bool = False  # the feature effects that `explain` adds
    include_pdf: bool = False  # a PDF of each figure
    style: str | None = None  # the content of a matplotlib style file, so that the sweep can be moved
