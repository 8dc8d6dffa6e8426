"""English rules that turn what a field means into a plain question about a picture.

A small model is reliable on "Is there a person?", and much less so on "Are there any people in
front of me?" or "At least one person is present". So every way to say that a thing is there
comes to the first. Text that no rule knows is asked as it stands.
"""

import re
from typing import NamedTuple


class YesNo(NamedTuple):
    question: str
    negated: bool = False
    """Whether "no" means true. Small models overlook a negation, so it is taken out."""
    thing: str = ''
    """What it looks for, if it asks only whether something is there."""


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_AUXILIARY = r'(?:is|are|was|were|can|could|does|do|did|will|would|should)'
_PICTURE = (
    r'(?:the|this) (?:current |camera )?(?:image|picture|photo|scene|frame|view|camera|robot)'
)
# What every question implies: "in the image", "in front of me". "Close to the camera" says more.
_PLACE = _pattern(
    rf' (?:anywhere )?(?:(?:in|on|within) {_PICTURE}(?<!robot)(?<!on the camera)'
    rf'|(?:(?<=visible )to|(?<=seen )by|(?<=detected )by) {_PICTURE}'
    r'|in (?:view|sight|frame|image|scene|it$)'
    r'|in front of (?:me|us|you|the robot|the camera))(?![\w\'])|\bcurrently | of any kind'
)
# What comes before a thing that is there: "are there", "the image shows", "has".
_THERE_IS = _pattern(
    r"^(?:(?:is|are) there|there(?: is| are|'s)|(?:can|do) you see|(?:(?:you|I) )?(?:can )?see"
    rf'|(?:does )?{_PICTURE} (?:contain|show|include|depict|feature|see|ha(?=s|ve))(?:s|ve)?'
    r'|(?:the )?(?:presence|existence) of|where (?:is|are)|how many'
    r'|has|contains|sees|find|detect(?:ed)?|look for|check for) '
)
# What comes after it: "is visible", "that you can see".
_IS_SEEN = _pattern(
    r'(?: that| which| who)?(?: is| are| was| were| can be| be)?(?: clearly)?'
    r' (?:visible|visibility|present|presence|detected|seen|shown|found|appears?|exists?|there|here'
    r'|(?:(?:can|do) you|you can|you) see)(?=$| \()'
)
# What leads up to a statement: "Whether", "Set to false when", "Alert if", "Check that".
_CONDITION = _pattern(
    r'^(?:.*?\bwhether(?: or not)?'
    r'|.*?\b(?P<value>true|yes|false|no),?(?: only)? (?P<link>iff?|when|whenever|unless|means|=)'
    r'|(?:\w+ ){0,2}(?:if|indicat(?:es|ing)(?: that)?)|(?:check|confirm|verify) that) '
)
# Other negations, as "no" or "not".
_PLAIN_NEGATIONS = (
    (_pattern(r'\b(?:nobody|no one)\b'), 'no person'),
    (_pattern(r"\bcan(?:not|['\u2019]t)\b"), 'can not'),
    (_pattern(r"(?<=\w)n['\u2019]t\b"), ' not'),
    (_pattern(rf'^{_PICTURE} does not (?:contain|show|include|have)\b'), 'there is not'),
    (_pattern(r'\bnothing\b'), 'not something'),
    (_pattern(r'^none of\b'), 'not any of'),
    (_pattern(r'^neither (.+?) nor\b'), r'not \1 or'),
)
# Only of the whole statement: "no cup", "cup absent", "the door is not open", "door not open".
# "A person who is not wearing a helmet" is a thing to look for.
_NEGATION = _pattern(
    r'^(?:no(?! \w+ signs?\b)|not|absence of) |(?: is| are| can)?(?<! if)(?: absent| not)$'
    r'|^((?:the \w+(?: \w+)??|it|this) (?:is|are|can)(?<!who is)(?<!that is)'
    r'|(?:is|are)(?: it| the \w+)?(?= not(?: \w+$| (?!\w+ing)))|\w+(?= not \w+$)) not\b'
)
# "No cup and no plate" is not the opposite of "a cup and no plate".
_SECOND_CLAUSE = _pattern(r' (?:and|but|while|unless|or (?:no|not|the \w+ (?:is|are))) ')
_IS = _pattern(r'(?: that| who| which| there)?(?:^| )(?:is|are)(?: there)?\b')
_MAIN_VERB = _pattern(rf'(?<!who )(?<!that )(?<!which )(?<!trash (?=can))\b{_AUXILIARY} ')
_ANYONE = _pattern(r'\b(?:any|some) ?(?:one|body)\b')
_DETERMINER = _pattern(
    r'^(?:(?:an?|any|some|all|each|the|at least one|one or more|visible|(?<=any )\w+ of) )+'
)
_QUANTITY = _pattern(
    r'\d|(?:two|three|four|five|more|fewer|less|at|only|exactly|multiple|several|many|glasses)\b'
)
# What a thing is, as against a thing: "blocked", "open", "red".
_STATE = _pattern(
    r'\w{3,}(?<!e)ed|(?:in|out)(?:door|side)s?|open|shut|(?:un)?safe|clear|empty|full|free|dark'
    r'|bright|wet|dry|clean|dirty|on|off|ok|broken|busy|day(?:time)?|night(?:time)?|sunny|blurry'
    r'|dangerous|(?:rain|snow|mov|stand|sitt|ly|walk|runn|smil)ing|red|yellow|blue|black|white|green'
    r'|gr[ae]y|brown|left|right|low|medium|high|minor|major|small|large|near|far'
)
# "How many cups", "the total number of cups", "num cups", "cup count".
_COUNT = _pattern(
    r'^.*?\bhow many (.+)|^(?:\w+ ){0,3}?(?:number|count|quantity|amount|total|num|no\.?|#) of (.+)'
    r'|^(?:please )?(?:count|num|n|nb) (.+)|^(.+?) (?:count|cnt|qty)\b'
)
# With a singular, these count nothing: "the number of the bus", "route number of bus".
_LABEL_OF = _pattern(r'\bof the |(?:\w (?<!the )(?<!total )number|amount|total) of ')
# The word after a phrase's main noun: "cups ON the table", "people WEARING hats".
_AFTER_HEAD = _pattern(
    r' (?:in|on|at|of|to|with|without|near|by|from|for|per|that|who|which|and|or|is|are|\w{3,}ing'
    r'|the|away|ahead|\w{3,}ed|not|next|within|inside|behind|under|around|such)\b| ?[(,]'
)
_UNIT = _pattern(
    r'(?:centi|milli|kilo)?(?:met(?:er|re)|gram|lit(?:er|re)|second)s|feet|inches|miles|degrees'
    r'|radians|pixels|minutes|hours|days|years|percent|dollars|euros|volts|pounds|points|[mf]ps'
    r'|[ckm]?ms|secs|mins|hrs|kgs|lbs|pos'
)
_ASKS = _pattern(
    rf'(?:{_AUXILIARY}|what|which|who|where|when|why|how|describe|list|name|read|give|say|tell'
    r'|count|estimate|identify|classify|choose|pick|select|explain|summari[sz]e) (?!of )'
)
# A sentence about the value's form: "Answer in JSON.", "0 if there are none."
_FORMAT = _pattern(r'\b(?:true|false|null|(?:0|zero) (?:if|when)|json|answer|otherwise)\b')
# The same within a sentence, a line each: "(boolean)", but not "(0 = tidy)"; "true or false:";
# ", or null if unknown"; ", else no", " or not" and ", if any".
_FORMAT_REMARK = _pattern(
    r' ?\((?=[^()=]*\))[^()]*\b(?:true|false|null|0|yes|int(?:eger)?|bool(?:ean)?)\b[^()]*\)'
    r'|,? ?\b(?:true|yes)(?: or |/)(?:false|no)\b:?'
    r'|(?<=\w)(?:,| or| and) (?:(?:or|and|else|otherwise) ){0,2}'
    r'(?:false|null|none|(?:0|-1|zero)(?! =))\b[^.;?]*'
    r'|,? (?:else |otherwise )no\b|,? no (?:if|otherwise)\b[^.;?]*'
    r'|,? (?:or not|or absent|if any(?:thing)?)(?=$|[.;?])'
)
_SAYS_WHAT = _pattern(r'\?$|\b(?:true (?:if|when)|whether|how many|number of)\b')
_UNCOUNTABLE = _pattern(
    r'(?:any|some)thing|smoke|water|liquid|food|text|snow|ice|grass|trash|debris|furniture|traffic'
)
_SINGULARS = {
    'people': 'person', 'men': 'man', 'women': 'woman', 'children': 'child', 'mice': 'mouse',
    'knives': 'knife', 'shelves': 'shelf', 'buses': 'bus', 'feet': 'foot', 'cookies': 'cookie',
    'humans': 'person', 'individuals': 'person', 'leaves': 'leaf',
}  # fmt: skip


def name_words(name: str) -> str:
    """'hasRedCup', 'has_red_cup' and 'Has Red Cup' are all 'has red cup'."""
    spaced = re.sub(r'(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_.-]', ' ', name)
    return ' '.join(spaced.lower().split())


def main_clause(text: str) -> tuple[str, str]:
    """The part of a description that says what is wanted, and its other sentences.

    Remarks on the format ("else false", "0 if none") are dropped.
    """
    text = re.sub(r'(?i) \(((?:true|false) (?:=|if|when|means) [^()]*)\)', r': \1', text)
    text = _FORMAT_REMARK.sub('', ' '.join(text.split()))
    first, *others = re.split(r'(?<=[.?!])(?<!\b\w\.)(?<!\b[Nn]o\.) |; ?', text.strip())
    sentences = [first, *others]
    main = next(filter(_SAYS_WHAT.search, sentences), first)
    return main, ' '.join(s for s in sentences if s is not main and not _FORMAT.search(s))


def is_question(text: str) -> bool:
    """Whether it can be put to a model as it is: a question or a command."""
    return text.endswith(('?', '？')) or bool(_ASKS.match(text))


def yes_no(meaning: str) -> YesNo:
    """From a question, a statement, a noun phrase, or the words of a name."""
    text, negated = _ANYONE.sub('a person', _bare(meaning)), False
    if condition := _CONDITION.match(text):
        text = re.sub(r'(?i)(?:,| and)(?: else| otherwise)? true\b.*', '', text[condition.end() :])
        value, link = (word.lower() for word in condition.groups(''))
        negated = (value in ('false', 'no')) != (link == 'unless')
    for negation, plain in _PLAIN_NEGATIONS:
        text = negation.sub(plain, text)
    if _SECOND_CLAUSE.search(text) and re.search(r'(?i)\b(?:no|not|absent|absence)\b', text):
        return YesNo(_sentence(text if is_question(text) else _is_it_true(text)), negated)
    placeless = _PLACE.sub('', text)
    rest = _IS_SEEN.sub('', _THERE_IS.sub('', placeless))
    says_there_is = rest != placeless or (placeless != text and bool(_DETERMINER.search(rest)))
    if says_there_is or re.match(r'(?i)(?:is|are) (?:an?|any) \w+$', rest):
        rest = re.sub(r'(?i)^(?:is|are|can|does|do) | (?:is|are)$', '', rest)
    elif not condition and (_is_asked(meaning) or not re.search('[a-zA-Z]', meaning)):
        asked, was_negative = _positive(_bare(text))
        if was_negative and is_question(asked):
            return YesNo(_sentence(asked), negated=True)
        return YesNo(_sentence(_ANYONE.sub('a person', meaning)))
    rest, was_negative = _positive(rest)
    negated ^= was_negative
    rest = re.sub(r'(?i) (?:is|are)$', '', rest)
    question = _verb_question(rest)
    if not question and not says_there_is:
        question = _state_question(rest)
        if not question and (condition or re.match(r'(?i)(?:the|it|this) ', rest)):
            question = f'{_is_it_true(rest)}?'
    return YesNo(question, negated) if question else presence(rest)._replace(negated=negated)


def _positive(text: str) -> tuple[str, bool]:
    """The statement without its negation, and whether it had one."""
    positive, negations = _NEGATION.subn(r'\1', text, count=1)
    return positive, bool(negations)


def _verb_question(text: str) -> str:
    """'the door is open' gives 'Is the door open?'; '' for text with no verb."""
    if re.match(r'(?:is )?(?:wear|hold|carry|rid|us)ing ', text):
        return f'Is a person {text.removeprefix("is ")}?'
    if name := re.fullmatch(r'is (?!(?:an?|the|it|this)\b)((\w+)( .+)?)', text):  # is_door_open
        subject = 'the' if name[3] and not name[2].endswith('ing') else 'it'
        return f'Is {subject} {name[1]}?'
    if verb := _MAIN_VERB.search(text):
        return _sentence(f'{verb[0]}{uncapitalised(text[: verb.start()])}{text[verb.end() :]}?')
    return ''


def _state_question(text: str) -> str:
    """'door open' gives 'Is the door open?'; '' for text that names no state."""
    subject, _, last = re.sub(r'(?i)^(?:an?|the) ', '', text).rpartition(' ')
    if _STATE.fullmatch(last) and not _AFTER_HEAD.search(subject):
        article = '' if _DETERMINER.match(subject) else 'the '
        subject = f'{article}{uncapitalised(subject)}' if subject else 'it'
        return f'{"Are" if is_plural(subject) else "Is"} {subject} {last.lower()}?'
    if _STATE.fullmatch(text.partition(' to ')[0]):  # safe_to_proceed
        return f'Is it {uncapitalised(text)}?'
    return ''


def presence(things: str) -> YesNo:
    """'people with hats' gives 'Is there a person with hats?'."""
    things = uncapitalised(_DETERMINER.sub('', things))
    if _QUANTITY.match(things):
        verb = 'Are' if any(map(is_plural, things.split())) else 'Is'
        return YesNo(f'{verb} there {things}?', thing=things)
    noun = head(things)
    thing = things.replace(noun, singular(noun), 1).replace(' that are ', ' that is ')
    article = '' if is_uncountable(noun) else 'an ' if thing[:1] in 'aeiou' else 'a '
    return YesNo(f'Is there {article}{thing}?', thing=thing)


def any_of(things: str) -> str:
    """'cars, trucks and buses' gives 'car or truck or bus': one of them makes a count 1."""
    kinds = re.split(r',? (?:and|or) |, ', things)
    is_list = re.search(r' (?:and|or) [^,]+$', things)
    if is_list and all(is_plural(kind) and kind == _up_to_head(kind) for kind in kinds):
        return ' or '.join(presence(kind).thing for kind in kinds)
    return things


def is_state(text: str) -> bool:
    """Whether it says how a thing is ('open', 'red', 'few'), and so names none."""
    return bool(_STATE.fullmatch(text) or _QUANTITY.match(text) or text in ('one', 'few', 'some'))


def counted(meaning: str) -> str:
    """The things that an integer counts; '' if it is no count, as a floor number is not."""
    text = re.sub(r'(?i)\bhead ?count\b', 'people count', _PLACE.sub('', _bare(meaning)))
    if count := _COUNT.match(text):
        things = re.sub(r'(?i)^(?:the )?(?:number )?of ', '', next(filter(None, count.groups())))
        is_count = is_plural(things) or not _LABEL_OF.search(text)
    else:  # A plural alone: "people", "red cups on the table".
        things = re.sub(
            r'(?i)^(?:total|number) | (?:total|num|number)$', '', _IS_SEEN.sub('', text)
        )
        is_count = (
            (is_plural(things) or things.lower() == 'person')
            and not is_question(text)
            and len(_up_to_head(things).split()) <= 2
            and head(things).lower() not in ('digits', 'numbers')
        )
    things = re.sub(rf'(?i) does {_PICTURE} \w+$', '', things)
    things = noun_phrase(re.sub(r'(?i)(?: that| who)? have ', ' with ', things))
    # No "Is there a ...?" says the same as "How many people can fit?" or "...do not wear a hat?".
    has_verb = re.search(r"(?i) (?:do|does|did|can|could|will|would|should)(?:n't)? (?=\w)", things)
    return things if is_count and not has_verb and not _UNIT.fullmatch(head(things)) else ''


def noun_phrase(meaning: str) -> str:
    """What a phrase names: 'A list of the cups that are visible' gives 'cups'."""
    text = _IS_SEEN.sub('', _PLACE.sub('', _bare(meaning)))
    text = re.sub(r'(?i)^what is (?=\w+ing the |(?:in|on|at|behind|under) )', 'something ', text)
    text = re.sub(r'(?i)^(?:(?:an? |the )?(?:list|array|names) of|list|name|what|which) ', '', text)
    before, *after = _IS.split(text, maxsplit=1)
    rest = ''.join(after)
    # "Cups are on the table" reads well without its verb, and "doors are open" doesn't.
    link = ' that are' if before and rest and not _AFTER_HEAD.match(rest) else ''
    return uncapitalised(_DETERMINER.sub('', f'{before}{link}{rest}'.strip()))


def open_question(meaning: str) -> str:
    """A question whose answer is a word, a number or a list."""
    if is_question(meaning) or not re.search('[a-zA-Z]', meaning):
        return _sentence(meaning)
    if _CONDITION.match(meaning):
        asked = yes_no(meaning)
        return meaning if asked.negated else asked.question
    text = re.sub(
        r'(?i)^(?:an? |the )?(?:(?:list|array) of (?:all )?(?:the )?)?', '', _bare(meaning)
    )
    article = '' if re.match(r'(?i)(?:its|their|his|her) ', text) else 'the '
    return f'What {"are" if is_plural(text) else "is"} {article}{uncapitalised(text)}?'


def head(phrase: str) -> str:
    """The noun that a noun phrase is about: 'cups' in 'red cups on the table'."""
    return _up_to_head(phrase).rpartition(' ')[2]


def is_plural(phrase: str) -> bool:
    return singular(head(phrase)) != head(phrase)


def is_uncountable(noun: str) -> bool:
    return bool(_UNCOUNTABLE.fullmatch(noun))


def singular(noun: str) -> str:
    if noun.lower() in _SINGULARS:
        return _SINGULARS[noun.lower()]
    noun = re.sub(r'(?<=\w\w)ies$', 'y', noun)
    return re.sub(r'(?:(?<=ch|sh|ss)|(?<=x))es$|(?<=\w\w)(?<![sui])s$', '', noun)


def plural(things: str) -> str:
    """'person with a hat' gives 'people with a hat'."""
    noun = head(things)
    irregular = next((many for many, one in _SINGULARS.items() if one == noun), '')
    if is_plural(things) or is_uncountable(noun):
        return things
    regular = re.sub(r'(?<=[^aeiou])y$', 'ie', re.sub(r'(ch|sh|s|x)$', r'\1e', noun)) + 's'
    return things.replace(noun, irregular or regular, 1)


def _is_asked(text: str) -> bool:
    """'Is it open?' is a whole question, and 'Person?' is not."""
    return ' ' in text and text.endswith(('?', '？'))


def _is_it_true(statement: str) -> str:
    return f'Is it true that {uncapitalised(statement)}'


def _up_to_head(phrase: str) -> str:
    return _AFTER_HEAD.split(_DETERMINER.sub('', phrase), maxsplit=1)[0]


def _bare(text: str) -> str:
    return text.strip().rstrip('.?!: ')


def uncapitalised(text: str) -> str:
    """Without the capital of a sentence's start; 'TV' keeps its own."""
    return text if text[1:2].isupper() else text[:1].lower() + text[1:]


def _sentence(text: str) -> str:
    text = text[:1].upper() + text[1:]
    return f'{text}?' if text[-1:].isalnum() else text
