import re
from contextlib import ExitStack, closing
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.engine import Answer
from axvlm_ros.replay.checking import CheckRun
from axvlm_ros.replay.describing import open_result_log
from axvlm_ros.replay.reports.junit import write_junit
from axvlm_ros.replay.reports.page import write_test_page
from axvlm_ros.replay.sources import open_source
from axvlm_ros.replay.spec import read_spec
from test.replay.recordings import drive, number_of, write_mcap

MARKUP = '<script>alert("é")</script> & {{ 7 * 7 }} ]]>'
SPEC = f"""\
bag: bag
checks:
  - {{name: passes, at: 0, question: Early, expect: yes}}
  - {{name: '{MARKUP}', from: 0.25, every: 0.5, question: Early, expect: yes}}
  - {{name: words, at: 0, contains: chair}}
"""


def fading(tasks, settings):
    """P(yes) falls from 1 by a twentieth a frame; free text is markup and a control character."""
    for task in tasks:
        yes = 1 - number_of(task.frame) / 20
        yield [
            Answer(text='yes', choices=('yes', 'no'), probabilities=(yes, 1 - yes))
            if query.yes_no
            else Answer(text=f'{MARKUP}\x1b')
            for query in task.queries
        ]


@pytest.fixture
def suites(tmp_path):
    write_mcap(tmp_path / 'bag', drive())
    (tmp_path / 'spec.yaml').write_text(SPEC, 'utf-8')
    with ExitStack() as cleanup:
        run = CheckRun([read_spec(tmp_path / 'spec.yaml', Settings())], Settings(), cleanup)
        return run.run(fading, thumbnails=True)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ''
        self.feed(path.read_text('utf-8'))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, wanted):
        return [attributes for tag, attributes in self.tags if tag == wanted]


def test_junit_is_well_formed_whatever_was_said(suites, tmp_path):
    write_junit(tmp_path / 'junit.xml', suites)
    root = ElementTree.parse(tmp_path / 'junit.xml').getroot()
    assert (root.get('tests'), root.get('failures')) == ('3', '2')
    assert [case.get('name') for case in root.iter('testcase')] == ['passes', MARKUP, 'words']
    span, words = root.iter('failure')
    assert '9 of 20 times held, 100% needed; at 4.750 s' in span.get('message')
    assert MARKUP in words.text


def test_the_page_stands_alone_with_failures_first_and_text_as_text(suites, tmp_path):
    write_test_page(tmp_path / 'report.html', MARKUP, suites)
    page = Page(tmp_path / 'report.html')
    assert '2 of 3 checks failed' in page.text
    assert page.text.index('words') < page.text.index('passes')
    assert (page.text.count(MARKUP), page.all('script')) == (3, [])
    links = [a[key] for _, a in page.tags for key in ('src', 'href') if key in a]
    assert all(re.match('#s|data:image/jpeg;base64,/9j/', link) for link in links)
    assert len(page.all('img')) == 12 + 1 + 1


def test_a_span_is_plotted_point_by_point(suites, tmp_path):
    write_test_page(tmp_path / 'report.html', 'model', suites)
    points = Page(tmp_path / 'report.html').all('circle')
    assert [point['cy'] for point in points] == [f'{5 * n}.00%' for n in range(20)]
    assert (points[0]['cx'], points[-1]['cx']) == ('0.00%', '100.00%')
    assert [point['class'] for point in points] == ['passed'] * 9 + ['failed'] * 11


def test_a_servers_password_reaches_no_file(suites, tmp_path):
    model = 'http://robot:hunter2@localhost:8000'
    write_test_page(tmp_path / 'report.html', model, suites)
    result_log = open_result_log(tmp_path / 'said.jsonl', Query(), Settings(model=model))
    with closing(result_log), open_source(tmp_path / 'bag') as bag:
        result_log.add(bag, 0, bag.frame('/camera', 0), Answer())
    for name in ('report.html', 'said.jsonl'):
        text = (tmp_path / name).read_text('utf-8')
        assert ('localhost:8000' in text, 'hunter2' in text) == (True, False)
