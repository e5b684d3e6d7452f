"""The columns that survey tools add to the answers: when, where and how far each person responded."""

import re
from typing import NamedTuple

from edgewise.data.read.source import Source


class Tool(NamedTuple):
    """Patterns for column names in lower case, with nothing but their letters."""

    signs: tuple[str, ...]  # an export has a column for each of these
    records: str


QUALTRICS = Tool(
    signs=("responseid", "startdate|recordeddate|durationinseconds"),
    records="(start|end|recorded)date|status|ipaddress|progress|durationinseconds|finished|responseid|userlanguage"
    "|recipient(firstname|lastname|email)|externalreference|location(latitude|longitude)|distributionchannel"
    "|q(recaptchascore|relevantid.*|ballotboxstuffing|duplicaterespondent)"
    "|.*(firstclick|lastclick|pagesubmit|clickcount)",
)
SURVEYMONKEY = Tool(
    signs=("respondentid", "collector(id|nm)"),
    records="respondentid|collector(id|nm)|(start|end)date|ipaddress|emailaddress|(first|last)name|customdata",
)
LIMESURVEY = Tool(
    signs=("lastpage", "startlanguage"),
    records="(response)?id|submitdate|lastpage|startlanguage|seed|token|startdate|datestamp|ipaddr(ess)?|refurl"
    "|date(submitted|started|lastaction)",
)
REDCAP = Tool(
    signs=("redcap.*", ".+complete"),
    records=".+(complete|timestamp)|redcapsurveyidentifier",
)
TOOLS = (QUALTRICS, SURVEYMONKEY, LIMESURVEY, REDCAP)


def is_export(tool: Tool, names: list[str]) -> bool:
    letters = [_letters(name) for name in names]
    return all(any(map(re.compile(sign).fullmatch, letters)) for sign in tool.signs)


def mark_bookkeeping(source: Source) -> Source:
    """The source, with the tool's own columns marked if it is a known tool's export."""
    names = [column.name for column in source.columns]
    for tool in TOOLS:
        if is_export(tool, names):
            for column in source.columns:
                column.bookkeeping |= re.fullmatch(tool.records, _letters(column.name)) is not None
    return source


def _letters(name: str) -> str:
    return re.sub(r"[\W\d_]", "", name.casefold())
