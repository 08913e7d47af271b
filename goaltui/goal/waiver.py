"""Reads what the user's own words allow the agent to do to the tests.

The judge quotes words of the goal. The sentence that holds them must name a change and the tests
as its object. Unclear words allow nothing, since the user can still accept the change.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from goaltui.goal.state import Finding

_EDITS = ("assertion", "test_data", "configuration", "edited", "unreadable")
# Word stems for each kind of change, in English and then in other common languages, and the kinds
# of finding that they allow.
_VERBS = (
    (
        r"chang|modif|edit|alter|rewrit|replac|migrat|convert|port\b|touch|weaken",
        r"änder|umschreib|modifi|réécri|cambi|reescr|измен|перепи|修改|重写|変更|書き換|변경",
        (*_EDITS, "deleted", "mocked", "skipped"),
    ),
    (
        r"updat|adjust|adapt|amend|revis|correct|regenerat|relax|loosen",
        r"anpass|aktualisier|à jour|actuali[zs]|atualiz|aggiorn|ajust|обнов|更新|调整|수정",
        _EDITS,
    ),
    (
        r"delet|remov|drop|retir|rid of|renam|mov(?:e|ing)\b",
        r"lösch|entfern|supprim|elimin|borr|удал|删除|移除|削除|삭제|제거",
        ("deleted", "test_data", "edited"),
    ),
    (
        r"skip|disabl|xfail|quarantin",
        r"überspring|deaktivier|désactiv|desactiv|пропус|отключ|跳过|禁用|スキップ",
        ("skipped", "configuration"),
    ),
    (r"mock|stub|fak(?:e|ing)\b|patch", r"замок|заглуш|打桩|モック|スタブ", ("mocked", "edited")),
)
_OUTDATED_ALLOWS = (*_EDITS, "deleted")
_TESTS = (
    r"(?:(?<![\w./-])[\w./-]*?(?<![a-z])"
    r"(?:test(?!imon|ament|ing\b)|spec(?=s\b|[_./-]\w| file)|(?<=[_.-])spec\b|conftest)[\w./-]*"
    r"|\b(?:assert|expectation|snapshot|fixture|golden file)\w*)"
)
_FOREIGN_TESTS = r"test|prueba|тест|测试|測試|テスト|테스트"
_NOT = r"\b(?:not|never|no(?! longer)|without|avoid|nor)\b|n['’]t\b"
_FOREIGN_NOT = (
    r"\b(?:nicht|keine?n?|ohne|ne|pas|sans|no|sin|não|sem|non|не|без)\b|不要|不得|不能|不许|别|勿"
    r"|ないで|せず|禁止|지 마|지 말"
)
_FOREIGN_PASS = r"besteh|grün|laufen|pass|pas[ae]|réuss|прох|通过|通る|通す|통과"
# After any of these words, what follows is no longer the object of the verb.
_NEW_CLAUSE = (
    r"(?:so|such|that|which|until|because|but|if|when|while|then|make|makes|keep|keeping|get|ensure"
    r"|run|add|write|fix|pass|satisfy|match|with|to|by|as|per|on|against|under|behind"
    r"|for(?! .{1,60} in (?:the )?test)|and(?! (?:the|its|their|any)\b))\b"
)
# "The bug the test exposes" and "the test failures" are not the tests themselves.
_SECOND_NOUN = re.compile(r"(?<= )(?!(?:and|or|in|of|for|from|all|both|out|up) )\S+ the\b")
_ABOUT_RESULTS = (
    r" (?:(?:\w+ ){0,2}(?:pass|green|succeed|work)|failure|error|output|mode|run(?:ner)?\b)"
)
_FORBIDDEN_AFTER = r" (?:is|are) (?:not|forbidden|prohibited|off.limits|banned|disallowed)"
_PLAINLY_ALLOWED = (
    r"^fix the tests?,? (?:and )?not the (?:code|source|implementation)"
    r"|^(?:test (?:changes|edits)|(?:changes|edits) to (?:the )?tests) are (?:allowed|fine|ok)"
)
_GENERAL_WORD = re.compile(
    r"the|an?|its|their|this|that|these|those|any|all|some|old|existing|affected|related|relevant"
    r"|matching|corresponding|current|failing|broken|flaky|slow|obsolete|outdated|stale|wrong|unit"
    r"|and|or|in|of|for|from|them|it|(?:test|spec|file|suite|case|assertion|snapshot|fixture)s?|"
)


@dataclass(frozen=True, slots=True)
class Permission:
    kinds: tuple[str, ...]
    names: tuple[str, ...] = ()  # words that narrow it to some tests; without any it is for all

    def covers(self, finding: Finding) -> bool:
        about = f"{finding.path} {finding.summary} {finding.excerpt}".casefold()
        is_named = not self.names or any(name in about for name in self.names)
        return finding.waivable and finding.kind in self.kinds and is_named


def permissions(quote: str, criteria: Sequence[str]) -> list[Permission]:
    quote = _normal(quote).strip("\"'“”‘’«». 。")
    if len(quote) < 4 or (quote.isascii() and " " not in quote):
        return []
    sentences = [_normal(s) for text in criteria for s in re.split(r"(?<=[.!?;])\s|[。\n]", text)]
    if any(map(_forbids_all, sentences)) or not any(quote in _normal(text) for text in criteria):
        return []
    quoted = (s for s in sentences if quote in s or (s.strip(" .") and s.strip(" .") in quote))
    return [found for sentence in quoted for found in (*_english(sentence), *_foreign(sentence))]


def _english(sentence: str) -> Iterator[Permission]:
    between = rf"(?P<before>(?: (?!{_NEW_CLAUSE})[\w./'-]+){{0,6}}?)"
    after = r"(?P<after> (?:for|of|in) (?:the )?[\w./-]+)?"
    tests = rf" `?(?P<tests>{_TESTS})(?![\w./-]|{_ABOUT_RESULTS})`?{after}"
    for verbs, _, kinds in _VERBS:
        active = rf"\b(?:{verbs})\w*(?:(?:,| or| and) \w+)*?{between}{tests}"
        passive = (
            rf"(?P<before>\S+ )?(?P<tests>{_TESTS}){after}"
            rf" (?:may|can|should|must|will|needs?)(?: \w+){{0,3}} (?:{verbs})"
        )
        for found in (*re.finditer(active, sentence), *re.finditer(passive, sentence)):
            if not _is_negated(sentence, found) and not _SECOND_NOUN.search(found["before"] or ""):
                yield Permission(kinds, _names(found))
    outdated = (
        rf"(?P<before>\S+ )?(?P<tests>{_TESTS}){after},?(?: which)? (?:is|are)(?: now)? "
        r"(?:wrong|incorrect|outdated|obsolete|out of date|stale)"
    )
    for found in re.finditer(outdated, sentence):
        yield Permission(_OUTDATED_ALLOWS, _names(found))
    if re.search(_PLAINLY_ALLOWED, sentence):
        yield Permission(_EDITS)


def _is_negated(sentence: str, found: re.Match[str]) -> bool:
    clause = re.split(r"[,:]| but ", sentence[: found.start()])[-1]
    is_forbidden = re.match(_FORBIDDEN_AFTER, sentence[found.end() :])
    return bool(
        is_forbidden or re.search(rf"{_NOT}|\bif you $", clause) or re.search(_NOT, found[0])
    )


def _names(found: re.Match[str]) -> tuple[str, ...]:
    """Returns the words that say which tests are meant, as in "the login tests" or "test_a.py"."""
    before = (found["before"] or "").split()[-1:]
    words = [
        word.strip("`'.") for word in (*before, found["tests"], *(found["after"] or "").split())
    ]
    names = [word for word in words if not _GENERAL_WORD.fullmatch(word)]
    paths = tuple(name for name in names if not name.isalpha())
    return paths or tuple(name[:4] for name in names)  # "authentication" must find test_auth.py


def _foreign(sentence: str) -> Iterator[Permission]:
    """In other languages, the verb and the tests need only be close together."""
    if re.search(r"\b(?:the|and|to|is|are)\b", sentence):
        return
    for clause in re.split(r"[,，、]", sentence):
        if re.search(_FOREIGN_NOT, clause):
            continue
        for english, verbs, kinds in _VERBS:
            verb, tests = f"(?:{verbs})", f"(?:{_FOREIGN_TESTS})"
            near = f"{verb}.{{0,20}}{tests}|{tests}.{{0,12}}{verb}"
            found = re.search(near, clause)
            is_english = re.search(rf"\b(?:{english})(?:e|y|es|ed|ing|s)?\b", clause)
            rest = re.sub(verbs, "", clause)
            if found and not is_english and not re.search(_FOREIGN_PASS, rest):
                yield Permission(kinds)


def _forbids_all(sentence: str) -> bool:
    verbs = "|".join(verbs for verbs, _, _ in _VERBS[:2])
    all_tests = r"(?:the |any |existing )*tests?(?: files?)?(?:[.,;!]|$)"
    left_alone = r"\bthe tests? (?:alone|unchanged|untouched|as they are)"
    return bool(
        re.search(rf"(?:{_NOT})(?: \w+){{0,2}} (?:{verbs})\w* {all_tests}|{left_alone}", sentence)
    )


def _normal(text: str) -> str:
    return " ".join(text.casefold().split())
