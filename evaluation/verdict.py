"""A decision, with the reports that it rests on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from evaluation.gate import Decision, decide
from evaluation.report import Report
from facialgan.config.promotion import PromotionConfig


@dataclass(frozen=True)
class Scored:
    """The folders of a model's report, and of its rival's on the same faces."""

    own: Path
    rival: Path | None = None

    @property
    def folders(self) -> list[Path]:
        return [self.own, self.rival] if self.rival else [self.own]

    @cached_property
    def reports(self) -> list[Report]:
        return [*map(Report.load, self.folders)]


@dataclass(frozen=True)
class Verdict:
    scored: Scored
    decision: Decision
    name: str = "this model"
    rival: str = "the champion"
    regressions: Mapping[str, Scored] = field(default_factory=dict)  # by the name of their data
    given: tuple[str, ...] = ()  # what the user called the two, if they did
    binding: bool = True  # otherwise it only says what the gate would do


def weigh(scored: Scored, rules: PromotionConfig, regressions: Mapping[str, Scored] | None = None) -> Verdict:
    own, *rival = scored.reports
    pairs = {name: (one.reports[0], one.reports[1]) for name, one in (regressions or {}).items()}
    return Verdict(scored, decide(own, next(iter(rival), None), rules, pairs), regressions=regressions or {})
