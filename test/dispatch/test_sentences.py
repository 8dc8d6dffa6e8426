from hypothesis import given
from hypothesis import strategies as st

from axvlm_ros.dispatch.sentences import SentenceSplitter

SPEECH = ['It is 3.5 m away.', 'Dr. Who asked "why?"', '1. A door', '门开着。', 'The end']


@given(cut=st.integers(1, 12))
def test_sentences_are_the_same_however_the_text_is_cut(cut):
    text, sentences, said = '{} {}\n{}\n{}{}'.format(*SPEECH), SentenceSplitter(), []
    for start in range(0, len(text), cut):
        said += sentences.push(text[start : start + cut])
    assert said + sentences.flush() == SPEECH
