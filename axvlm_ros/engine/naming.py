"""The things that an English description names, for the finder to confirm and place.

Asked for a list, a small model loops, lists colours or writes prose; its description is reliable.
"""

import re
from collections.abc import Iterator

from axvlm_ros.engine.phrases import singular

MAX_NAMED = 12
_MAX_NAME_LENGTH = 50


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DETERMINERS = _words(
    'a an the some several many few various multiple numerous other another its his her their '
    'each both this these those one two three four five six seven eight nine ten'
)
_COPULAS = _words('is are was were be being appears appear seems seem looks look to')
# What follows one of these, up to a comma, is absent, worn or only imagined.
_EXCLUSIONS = _words('no not without wearing wears indicating suggesting creating giving')
_LINKS = _words(
    'and or but while as that which who where when what there it they he she him them has have '
    'of in on at by for from with into onto over under near nearby beside behind between next '
    'above below across along alongside against around inside outside through toward towards up '
    'past down out off atop among underneath beneath amidst during like such also very all '
    'together close visible made worn held lit hung shown seen lying could may might'
)
_VERBS = _words(
    'shows depicts features displays contains captures includes consists holds sits stands '
    'lies rests hangs rides walks leads show hold sit stand lie rest hang wear ride walk see'
)
_NOUNS_LIKE_VERBS = _words(
    'building ceiling painting railing clothing awning drawing string swing icing frosting '
    'topping stuffed potted shed sled red'
)
# Views, parts of a view, amounts and surroundings: none is a thing to drive to or around.
_NOT_THINGS = _words(
    'image picture photo photograph view scene close-up shot setting background foreground left '
    'right side top bottom front back middle center centre corner end edge distance surface area '
    'pair group variety slice piece bunch set row pile stack couple number collection assortment '
    'arrangement herd kind type color colour pattern design object item thing day night camera '
    'room kitchen office hallway corridor bathroom bedroom street city park garden forest field '
    'beach court restaurant environment space atmosphere wall floor ceiling ground sky road grass '
    'amount series body expanse landscape lot air reflection game hand head face nose eye hair'
)
_ALWAYS_PLURAL = _words(
    'scissors glasses sunglasses pants jeans shorts skis stairs headphones series'
)


def named_things(description: str) -> dict[str, bool]:
    """By name, whether there are several. 'Dogs on a sofa.' gives {'dog': True, 'sofa': False}."""
    has_several: dict[str, bool] = {}
    is_thing = False
    for link, (*modifiers, word) in _noun_phrases(description.lower()):
        noun = word if word in _ALWAYS_PLURAL else singular(word)
        name = ' '.join([*modifiers[-2:], noun])
        is_contents = is_thing and link == 'of'  # "a cup of tea", unlike "a pair of scissors"
        is_thing = noun not in _NOT_THINGS and len(name) <= _MAX_NAME_LENGTH
        if is_thing and not is_contents:
            # "The table" is the wooden table of an earlier sentence.
            name = next((each for each in has_several if f' {each}'.endswith(f' {name}')), name)
            is_another = name in has_several and link in ('a', 'an', 'another')
            has_several[name] = has_several.get(name, False) or is_another or noun != word
    return dict(list(has_several.items())[:MAX_NAMED])


def _noun_phrases(text: str) -> Iterator[tuple[str, list[str]]]:
    """The runs of words between function words and verbs, each with the word before it."""
    for sentence in re.split(r'[.;:!?\n]', re.sub(r"['’]s\b", ',', text)):  # noqa: RUF001
        words = re.findall(r'[^\W\d_]+(?:-[^\W\d_]+)*|,', sentence)
        phrase: list[str] = []
        previous, link, is_predicate, is_excluded = '', '', False, False
        for word, following in zip([*words, ','], [*words[1:], ',', ','], strict=False):
            if _is_part_of_name(word, previous, following):
                phrase.append(word)
            else:
                if phrase and not (is_predicate or is_excluded or _is_adjective(phrase[-1])):
                    yield link, phrase
                phrase, link = [], word
                # "is red" and "is red and white" name nothing, but "there are cups" does.
                is_predicate = (word in _COPULAS and previous != 'there') or (
                    is_predicate and word in ('and', 'or', 'very')
                )
                is_excluded = word in _EXCLUSIONS or (is_excluded and word not in (',', 'but'))
            previous = word


def _is_part_of_name(word: str, previous: str, following: str) -> bool:
    if word == 'can':  # "a trash can", but "a cup can be seen"
        return following not in ('be', 'see')
    if word == ',' or any(word in kind for kind in (_DETERMINERS, _COPULAS, _EXCLUSIONS, _LINKS)):
        return False
    if (
        previous in _DETERMINERS and previous != 'both'
    ) or word in _NOUNS_LIKE_VERBS:  # "a drinking fountain", "a stand"
        return True
    is_inflected = re.fullmatch(r'.{3,}(?:ing|ed)|.{4,}ly', word)
    return not (is_inflected or word in _VERBS or following in _DETERMINERS)


def _is_adjective(word: str) -> bool:
    """Those that come before a comma or "and": "a long, narrow shelf", "a black and white cat"."""
    colours = 'black|white|red|green|blue|yellow|brown|gr[ae]y|pink|purple|beige|silver|dark'
    others = 'long|short|large|small|big|tall|round|narrow|wide|old|young|modern|bright|lush|open'
    return bool(re.fullmatch(rf'{colours}|{others}|.{{4,}}(?:ful|ous|ed|ular)', word))
